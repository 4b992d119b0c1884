"""Opening the data that a job learns from."""

from qe_spark.errors import InputError
from qe_spark.formats.corpus import Corpus, open_corpus
from qe_spark.formats.options import Purpose, ReadOptions
from qe_spark.pipelines.job import Job
from qe_spark.progress import note


def read_logged(
    job: Job, role: str, location: str, options: ReadOptions, purpose: Purpose = "train"
) -> Corpus:
    corpus = open_corpus(location, job.runner, job.work, options, purpose)
    job.run.log_data(role, corpus.location, corpus.digest, corpus.rows)
    job.run.log_metrics({role: {"left_out": corpus.left_out}})
    for reason, count in corpus.left_out.items():
        note(f"Left out {count:,} segments of {location}: {reason}.")
    return corpus


def languages_of(corpus: Corpus) -> tuple[str, str]:
    if not corpus.source_lang or not corpus.target_lang:
        raise InputError(
            f"{corpus.location} does not say its languages: give --source-lang and --target-lang"
        )
    return corpus.source_lang, corpus.target_lang
