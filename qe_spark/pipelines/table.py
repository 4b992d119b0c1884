"""The `table` job: from a parallel corpus to a translation table."""

import pyarrow as pa

from qe_spark import storage
from qe_spark.formats.corpus import Chunk, Corpus, ReadOptions
from qe_spark.formats.folders import new_folder
from qe_spark.formats.output import check_replaceable
from qe_spark.pipelines.job import JobOptions, start_job
from qe_spark.pipelines.reading import languages_of, read_logged
from qe_spark.progress import note
from qe_spark.runner import Runner
from qe_spark.screening import screen
from qe_spark.tables.build import TRANSLATIONS
from qe_spark.tables.parallel import SEGMENTS, Part, align_parts, table_of_aligned, write_part
from qe_spark.tables.store import TableInfo
from qe_spark.text.digests import segment_digests


def table(
    location: str,
    output: str,
    reading: ReadOptions,
    options: JobOptions,
    *,
    overwrite: bool = False,
    longest: int = 5,
    translations: int = TRANSLATIONS,
) -> TableInfo:
    check_replaceable(output, overwrite, [location])
    with start_job("table", options, beside=output) as job:
        corpus = read_logged(job, "input", location, reading, "parallel")
        job.run.log_params({"phrase_length": longest, "translations": translations})
        with new_folder(
            storage.absolute(output), {"input": corpus.location, "digest": corpus.digest}
        ) as draft:
            info = table_of_corpus(job.runner, corpus, draft, job.work, longest, translations)
        job.run.log_metrics({"pairs": info.pairs})
    return info


def table_of_corpus(
    runner: Runner, corpus: Corpus, output: str, work: str, longest: int, translations: int
) -> TableInfo:
    languages, tokenized = languages_of(corpus), corpus.tokenized

    def tokenise(chunk: Chunk) -> Part:
        rows = chunk.read()
        fit = screen(rows, *languages, tokenized)
        digests = segment_digests(rows["source"].take(fit.rows))
        segments = pa.table({"source": fit.source.lists(), "target": fit.mt.lists(), "digest": digests})
        return write_part(f"{output}/{SEGMENTS}/part-{chunk.index:05}.parquet", segments, fit.source, fit.mt)

    parts = runner.map(tokenise, corpus.chunks, "Tokenising")
    if skipped := corpus.rows - sum(part.rows for part in parts):
        note(f"Left out {skipped:,} segments that are too long to align.")
    aligned = align_parts(runner, parts, lambda part: storage.read_parquet(part.location), f"{work}/aligned")
    return table_of_aligned(runner, aligned, output, languages, longest, translations)
