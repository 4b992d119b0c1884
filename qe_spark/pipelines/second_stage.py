"""Two-stage scoring: the share of an input that one model is least certain of goes to a second one."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qe_spark.errors import ModelError, QeError
from qe_spark.estimator import Estimator
from qe_spark.formats.corpus import Chunk, Corpus
from qe_spark.output import RESULTS
from qe_spark.pipelines.job import Job
from qe_spark.pipelines.scoring import ScoringOptions, cached_estimator, score_chunks
from qe_spark.tables.engines import engine_tables

SCORED_BY = "scored_by"
_GRADES = 1024
# Rows without scores are below every grade.
_UNSCORED = -1


def doubt(scored: pa.Table, threshold: float) -> np.ndarray:
    """A grade for each row, which rises with its words near the threshold: a second opinion turns those."""
    words = scored["words"].combine_chunks()
    p_bad = pc.struct_field(words.flatten(), "p_bad").to_numpy()
    threshold = min(max(threshold, 0.01), 0.99)
    odds = p_bad * (1 - threshold), (1 - p_bad) * threshold
    nearness = (np.minimum(*odds) / np.maximum(*odds)) ** 2
    near = np.bincount(pc.list_parent_indices(words).to_numpy(), nearness, len(scored))
    grades = (_GRADES * near / (near + 4)).astype(np.int64)
    return np.where(words.is_valid().to_numpy(zero_copy_only=False), grades, _UNSCORED)


def most_doubtful(scored: pa.Table, threshold: float, count: int) -> np.ndarray:
    return np.argsort(-doubt(scored, threshold), kind="stable")[:count]


def quotas(histograms: np.ndarray, share: float) -> np.ndarray:
    """From [chunks, grades] counts, how many rows each chunk passes on. Of equal rows, the first ones go."""
    # The highest grade first, and chunk by chunk within a grade.
    counts = histograms[:, ::-1].T
    wanted = math.floor(share * counts.sum() + 0.5)
    return np.clip(wanted - (np.cumsum(counts).reshape(counts.shape) - counts), 0, counts).sum(axis=0)


@dataclass(frozen=True)
class SecondStage:
    first: Estimator
    second: Estimator
    names: tuple[str, str]
    share: float
    options: ScoringOptions

    def __post_init__(self) -> None:
        if not 0 <= self.share <= 1:
            raise QeError(
                f"the second model's share is a number from 0 to 1, such as 0.2, not {self.share:g}"
            )
        first, second = self.first.manifest, self.second.manifest
        self.second.verify()
        self.second.check_languages((first.source_lang, first.target_lang))
        engine_tables(second.tables, self.options.engines)
        if (second.scheme, second.levels) != (first.scheme, first.levels):
            own, other = (f"{', '.join(model.levels)} (scheme {model.scheme})" for model in (second, first))
            raise ModelError(f"{self.second.folder}: it predicts {own}, and the first model {other}")

    def details(self) -> dict[str, object]:
        digest = self.second.manifest.digest
        return {"second_model": self.names[1], "second_model_digest": digest, "second_share": self.share}

    @property
    def chunk_rows(self) -> int:
        return min(self.first.chunk_rows, round(self.second.chunk_rows / max(self.share, 0.01)))

    def plan(self, job: Job, corpus: Corpus) -> Callable[[Chunk, pa.Table, pa.Table], pa.Table]:
        """Rank all rows by a pass of the first model. It keeps only counts, as scoring again costs little.

        The result takes a chunk, its rows and their first scores, and replaces the doubtful ones.
        """
        tokenized, options, names = corpus.tokenized, self.options, self.names
        threshold = self.first.thresholds(options.threshold)["words"]

        def count(_: Estimator, chunk: Chunk, rows: pa.Table, scored: pa.Table) -> np.ndarray:
            grades = doubt(scored, threshold)
            return np.bincount(grades - _UNSCORED, minlength=_GRADES + 1)[1:].astype(np.int32)

        histograms = score_chunks(job, self.first, corpus.chunks, tokenized, count, options, "Ranking")
        quota = quotas(np.array(histograms), self.share)
        shipped, digest = job.runner.ship(self.second.folder), self.second.manifest.digest

        def rescore(chunk: Chunk, rows: pa.Table, scored: pa.Table) -> pa.Table:
            chosen = most_doubtful(scored, threshold, quota[chunk.index])
            second = cached_estimator(shipped(), digest, options.engines)
            again = second.score_table(rows.take(chosen), tokenized, options.threshold)
            return merge(scored, again, chosen, names)

        return rescore


def merge(scored: pa.Table, again: pa.Table, chosen: np.ndarray, names: tuple[str, str]) -> pa.Table:
    """The results of `again` in the `chosen` rows, and a column that says whose each row's are."""
    places = np.arange(len(scored))
    places[chosen] = len(scored) + np.arange(len(chosen))
    for field in RESULTS:
        both = pa.chunked_array([*scored[field.name].chunks, *again[field.name].chunks], field.type)
        scored = scored.set_column(scored.column_names.index(field.name), field, both.take(places))
    which = pa.array((places >= len(scored)).astype(np.int8), mask=scored["hter"].is_null().to_numpy())
    return _make_room(scored, SCORED_BY).append_column(SCORED_BY, pa.array(names).take(which))


def _make_room(table: pa.Table, name: str) -> pa.Table:
    """An input's column of this name is renamed like those that clash with other results."""
    taken, free = {column.lower() for column in table.column_names}, name
    while free in taken:
        free = f"input_{free}"
    return table.rename_columns([free if column.lower() == name else column for column in table.column_names])
