"""Applying a model to a corpus on a job's runner, by either join."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Literal

import pyarrow as pa

from qe_spark.config import ModelSettings
from qe_spark.errors import ModelError, QeError
from qe_spark.estimator import Estimator
from qe_spark.formats.corpus import Chunk, Corpus, ReadOptions
from qe_spark.models.manifest import TABLES
from qe_spark.pipelines.job import Job
from qe_spark.runner import NgramKeys, Result
from qe_spark.tables.engines import Engines, engine_tables
from qe_spark.text.tokens import Tokens

Join = Literal["auto", "broadcast", "shuffle"]


@dataclass(frozen=True)
class ScoringOptions:
    join: Join = "auto"
    threshold: str | float | None = None
    engines: Engines | None = None


def with_languages(reading: ReadOptions, settings: ModelSettings) -> ReadOptions:
    """Unless the user named others, these languages pick the pair of a multilingual file."""
    return replace(
        reading,
        source_lang=reading.source_lang or settings.source_lang,
        target_lang=reading.target_lang or settings.target_lang,
    )


def choose_join(asked: Join, too_large: Sequence[str]) -> Join:
    """`too_large` names the tables that no worker can hold whole."""
    if asked == "broadcast" and too_large:
        raise QeError(f"The table {too_large[0]} is too large to broadcast. Use --join shuffle or auto")
    if asked == "auto":
        return "shuffle" if too_large else "broadcast"
    return asked


def join_for(estimator: Estimator, asked: Join) -> Join:
    return choose_join(asked, [name for name in estimator.table_locations() if not estimator.has_index(name)])


def apply_model(
    job: Job,
    estimator: Estimator,
    corpus: Corpus,
    work: Callable[[Chunk, pa.Table, pa.Table], Result],
    options: ScoringOptions,
    title: str = "Scoring",
) -> list[Result]:
    """In tasks, call `work` with each chunk, its rows and their scores."""
    estimator.verify()
    return score_chunks(
        job, estimator, corpus.chunks, corpus.tokenized, lambda _, *scored: work(*scored), options, title
    )


def score_chunks(
    job: Job,
    estimator: Estimator,
    chunks: Sequence[Chunk],
    tokenized: bool,
    work: Callable[[Estimator, Chunk, pa.Table, pa.Table], Result],
    options: ScoringOptions,
    title: str = "Scoring",
) -> list[Result]:
    """`apply_model` for some chunks and a verified model, of which `work` also gets the worker's copy."""
    estimator.engines = options.engines or estimator.engines
    load = ship_model(job, estimator)

    def tokens(chunk: Chunk) -> tuple[Tokens, Tokens]:
        rows = load().screen(chunk.read(), tokenized)
        return rows.source, rows.mt

    for table in engine_tables(estimator.manifest.tables, estimator.engines):
        table.translate(job.runner, tokens, chunks, sum(chunk.rows for chunk in chunks))

    def keys(chunk: Chunk) -> NgramKeys:
        return load().ngram_keys(chunk.read(), tokenized)

    def score(chunk: Chunk, slices: dict[str, pa.Table] | None = None) -> Result:
        model, rows = load(), chunk.read()
        return work(model, chunk, rows, model.score_table(rows, tokenized, options.threshold, slices))

    if join_for(estimator, options.join) == "broadcast":
        return job.runner.map(score, chunks, title)
    tables = {name: job.share(table) for name, table in estimator.table_locations().items()}
    return job.runner.join(keys, chunks, tables, score, title)


def cached_estimator(folder: Path, digest: str, engines: Engines | None) -> Estimator:
    """A worker loads a model once, and only the model that the driver saw."""
    estimator = _load(folder, digest)
    estimator.engines = engines
    return estimator


@lru_cache(maxsize=4)
def _load(folder: Path, digest: str) -> Estimator:
    estimator = Estimator(folder)
    if estimator.manifest.digest != digest:
        raise ModelError(f"{folder}: the model was replaced while the job ran")
    return estimator


def ship_model(job: Job, estimator: Estimator) -> Callable[[], Estimator]:
    """Executors need no tables: they probe the indexes, or are handed slices."""
    digest, engines = estimator.manifest.digest, estimator.engines
    if job.on_cluster:
        with tempfile.TemporaryDirectory() as links:
            for entry in estimator.folder.iterdir():
                if entry.name != TABLES:
                    Path(links, entry.name).symlink_to(entry)
            shipped = job.runner.ship(Path(links))
    else:
        shipped = job.runner.ship(estimator.folder)
    return lambda: cached_estimator(shipped(), digest, engines)
