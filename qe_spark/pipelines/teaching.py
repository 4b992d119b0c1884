"""A teacher's scores for unlabelled MT, kept until the training that they are for has succeeded."""

from contextlib import ExitStack
from dataclasses import dataclass, replace

import pyarrow as pa

from qe_spark.config import TrainConfig
from qe_spark.errors import InputError, ModelError
from qe_spark.estimator import Estimator
from qe_spark.formats.corpus import Chunk, ReadOptions
from qe_spark.pipelines.job import Job, JobOptions
from qe_spark.pipelines.reading import read_logged
from qe_spark.pipelines.resuming import Totals, resumable
from qe_spark.pipelines.scoring import ScoringOptions, score_chunks
from qe_spark.progress import note
from qe_spark.tracking.registry import resolve_model
from qe_spark.training.distillation import soft_labelled, with_taught
from qe_spark.training.splits import Splits, rows_of


@dataclass(frozen=True)
class Teaching:
    teacher: str
    unlabeled: str
    # The scores are kept beside it.
    output: str
    restart: bool
    options: JobOptions
    # Closing it without an error discards the scores.
    kept: ExitStack

    def __call__(self, job: Job, splits: Splits, reading: ReadOptions, config: TrainConfig) -> Splits:
        resolved = resolve_model(self.teacher, self.options.tracking_uri)
        teacher = Estimator(resolved.folder)
        _check(teacher, config)
        job.run.log_params({"teacher": resolved.uri, "teacher_digest": teacher.manifest.digest})
        corpus = read_logged(job, "unlabeled", self.unlabeled, replace(reading, post_edits=None), "score")
        chunks, tokenized = corpus.in_chunks_of(teacher.chunk_rows).chunks, corpus.tokenized
        made_from = {"unlabelled input": corpus.digest, "teacher": teacher.manifest.digest}
        parts = self.kept.enter_context(
            resumable(self.output, self.options.work_dir, made_from, self.restart)
        )

        def save(_: Estimator, chunk: Chunk, rows: pa.Table, scored: pa.Table) -> Totals:
            return parts.write(chunk, soft_labelled(scored, config.source_lang, tokenized), Totals())

        _, remaining = parts.progress(chunks)
        score_chunks(job, teacher, remaining, tokenized, save, ScoringOptions(), "Asking the teacher")
        taught = with_taught(job.runner, splits, list(map(parts.location, chunks)), config, job.work)
        if not (added := rows_of(taught.train) - rows_of(splits.train)):
            raise InputError(
                f"{self.unlabeled}: it has no segment that can be scored and is not labelled already"
            )
        left_out = f", and left out {corpus.rows - added:,} that have true labels or cannot be scored"
        note(f"Added {added:,} segments that the teacher labelled{left_out * (added < corpus.rows)}.")
        job.run.log_metrics({"taught_segments": added})
        return taught


def _check(teacher: Estimator, config: TrainConfig) -> None:
    teacher.verify()
    teacher.check_languages((config.source_lang, config.target_lang))
    if teacher.manifest.scheme != config.scheme:
        scheme = teacher.manifest.scheme
        raise ModelError(f"{teacher.folder}: the teacher labels gaps by {scheme}. Give --scheme {scheme}")
