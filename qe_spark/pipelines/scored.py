"""The input of `report` and `quote`: the output of `score`, or any segments and a model to score them."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qe_spark import storage
from qe_spark.errors import InputError, QeError
from qe_spark.estimator import Estimator
from qe_spark.formats.columns import put, visible
from qe_spark.formats.corpus import Chunk, Corpus, ReadOptions, open_corpus
from qe_spark.formats.folders import MANIFEST
from qe_spark.formats.json_text import JSON, is_text
from qe_spark.formats.marks import is_predicted
from qe_spark.output import RESULTS
from qe_spark.pipelines.job import Job, hidden_beside
from qe_spark.pipelines.label import UNKNOWN_LANGUAGE
from qe_spark.pipelines.scoring import ScoringOptions, score_chunks, with_languages
from qe_spark.progress import note
from qe_spark.runner import Result
from qe_spark.tracking.registry import resolve_model

# A spreadsheet keeps each segment's HTER, but not its words' offsets.
_IN_A_SHEET = {"status", "hter", "marked_mt"}


@dataclass(frozen=True)
class Request:
    location: str
    model: str | None = None
    reading: ReadOptions = ReadOptions()
    scoring: ScoringOptions = ScoringOptions()


@dataclass(frozen=True)
class Scored:
    job: Job
    corpus: Corpus
    # What `score` recorded with its output, if that is the input.
    record: dict[str, Any]
    estimator: Estimator | None
    model: str | None
    # None where the input has its scores already.
    scoring: ScoringOptions | None

    @classmethod
    def open(cls, job: Job, request: Request, tracking_uri: str | None, *, needs_marks: bool) -> "Scored":
        """An input keeps its scores. One that has none, or those of another model, is scored."""
        location, reading = request.location, request.reading
        record = _read_record(location)
        named = resolve_model(request.model, tracking_uri) if request.model else None
        estimator = Estimator(named.folder) if named else _recorded_model(record, tracking_uri)
        model = named.uri if named else record.get("model")
        if estimator:
            estimator.verify()
            reading = with_languages(reading, estimator.manifest)
        reading = replace(
            reading,
            tokenized=record.get("tokenized") if reading.tokenized is None else reading.tokenized,
            source_lang=reading.source_lang or record.get("source_lang"),
            target_lang=reading.target_lang or record.get("target_lang"),
        )
        corpus = open_corpus(location, job.runner, job.work, reading, "score")
        job.run.log_data("input", location, corpus.digest, corpus.rows)
        job.run.log_params({"model": model})

        names = set(corpus.schema.names)
        has_scores = (
            names >= set(RESULTS.names) or (not needs_marks and names >= _IN_A_SHEET) or not corpus.rows
        )
        if not has_scores and not request.model:
            raise InputError(
                f"{location}: there are no scores here that can be read back. "
                "Give the .parquet or .jsonl output of `qe-spark score`, or add --model"
            )
        if has_scores and estimator and not _may_be_from(estimator, record, corpus):
            note(f"The marks in {location} are not those of {model}, so its segments are scored afresh.")
            has_scores = False
        scoring = None if has_scores else request.scoring
        return cls(job, corpus, record if has_scores else {}, estimator, model, scoring)

    @property
    def languages(self) -> tuple[str, str]:
        return self.corpus.source_lang or UNKNOWN_LANGUAGE, self.corpus.target_lang or UNKNOWN_LANGUAGE

    def map(self, work: Callable[[Chunk, pa.Table], Result], title: str) -> list[Result]:
        """In tasks, call `work` with each chunk and its rows as `score` gives them."""
        chunks, tokenized, estimator = self.corpus.chunks, self.corpus.tokenized, self.estimator
        if self.scoring is None or estimator is None:
            return self.job.runner.map(lambda chunk: work(chunk, _as_scored(chunk.read())), chunks, title)

        def observe(model: Estimator, chunk: Chunk, rows: pa.Table, scored: pa.Table) -> tuple:
            return work(chunk, scored), model.familiar_words(rows, tokenized)

        results = score_chunks(self.job, estimator, chunks, tokenized, observe, self.scoring)
        drift, warning = estimator.drift(np.sum([familiar for _, familiar in results], axis=0))
        self.job.run.log_metrics({"drift": drift})
        if warning:
            note(warning)
        return [result for result, _ in results]


def _read_record(location: str) -> dict[str, Any]:
    for file in (f"{location}/{MANIFEST}", hidden_beside(location, "qe_spark.json")):
        if storage.exists(file):
            try:
                return dict(json.loads(storage.read_bytes(file)))
            except (ValueError, TypeError) as error:
                raise InputError(f"{file}: this record of the output is damaged: {error}") from None
    return {}


def _recorded_model(record: dict[str, Any], tracking_uri: str | None) -> Estimator | None:
    """The scores are of use without their model, so one that is gone is no failure."""
    if "model" not in record:
        return None
    try:
        estimator = Estimator(resolve_model(record["model"], tracking_uri).folder)
        if estimator.manifest.digest == record.get("model_digest"):
            return estimator
        reason = f"{record['model']} has been replaced since"
    except QeError as error:
        reason = str(error)
    note(f"Going on without the model that gave these scores ({reason}). To use it, give --model.")
    return None


def _may_be_from(estimator: Estimator, record: dict[str, Any], corpus: Corpus) -> bool:
    """A file that has lost its record is taken on trust, unless it holds the true marks of `label`."""
    if "model_digest" in record:
        return bool(record["model_digest"] == estimator.manifest.digest)
    return is_predicted(corpus.chunks[0].read())


def _as_scored(rows: pa.Table) -> pa.Table:
    """With the results in their own types, which JSON Lines and spreadsheets do not keep."""
    for field in RESULTS:
        column = rows[field.name] if field.name in rows.column_names else pa.nulls(len(rows))
        try:
            if column.null_count == len(column):
                column = pa.nulls(len(rows), field.type)
            elif column.type == JSON:
                column = pa.array([json.loads(text or "null") for text in column.to_pylist()])
            elif is_text(column.type):
                # An empty cell.
                column = pc.if_else(pc.equal(column, ""), None, column)
            column = column.cast(field.type)
            if field.name == "hter" and pc.any(pc.or_(pc.less(column, 0), pc.greater(column, 1))).as_py():
                raise ValueError("a value is not between 0 and 1")
        except (pa.ArrowException, ValueError) as error:
            raise InputError(
                f"{rows['_file'][0]}: `{field.name}` is not as `score` wrote it: {error}"
            ) from None
        rows = put(rows, field.name, column)
    return visible(put(rows, "status", pc.coalesce(rows["status"], rows["_status"])))
