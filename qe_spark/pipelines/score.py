"""The `score` job: any input to one scored row for each of its rows."""

import json
import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from safetensors import safe_open

from qe_spark import storage
from qe_spark.errors import QeError
from qe_spark.estimator import Estimator
from qe_spark.features.blocks import LEVELS
from qe_spark.formats.corpus import Chunk, ReadOptions, open_corpus
from qe_spark.formats.output import check_output, publish
from qe_spark.models.manifest import WEIGHTS
from qe_spark.output import OK, REPEATING
from qe_spark.pipelines.job import JobOptions, hidden_beside, is_small, start_job
from qe_spark.pipelines.resuming import Totals, add_up, counts_of, resumable, tally_rows
from qe_spark.pipelines.scoring import ScoringOptions, join_for, score_chunks, with_languages
from qe_spark.pipelines.second_stage import SCORED_BY, SecondStage
from qe_spark.progress import note
from qe_spark.runner import Runner
from qe_spark.tables.engines import engine_tables
from qe_spark.tracking.registry import resolve_model


@dataclass(frozen=True)
class ScoreSummary:
    model: str
    join: str
    tally: Totals
    left_out: dict[str, int]
    seconds: float
    # What triage can promise at the tolerated risk.
    triage: str | None = None
    worst: pa.Table | None = None

    def bad_shares(self) -> dict[str, float]:
        return {
            level: self.tally[f"bad_{level}"] / self.tally[level] for level in LEVELS if self.tally[level]
        }

    def mean_hter(self) -> float | None:
        return self.tally["hter"] / self.tally["with_hter"] if self.tally["with_hter"] else None

    def metrics(self) -> dict[str, Any]:
        return {
            "rows": self.tally["rows"],
            "rows_without_scores": self.tally["rows"] - self.tally[f"status.{OK}"],
            "status": counts_of(self.tally, "status"),
            "left_out": self.left_out,
            "triage": counts_of(self.tally, "triage"),
            "bad_share": self.bad_shares(),
            "mean_hter": self.mean_hter(),
            "seconds": self.seconds,
        }


def score(
    location: str,
    model: str,
    output: str,
    reading: ReadOptions,
    scoring: ScoringOptions,
    options: JobOptions,
    *,
    overwrite: bool = False,
    restart: bool = False,
    risk: float | None = None,
    show: int = 0,
    second_model: str | None = None,
    second_share: float | None = None,
) -> ScoreSummary:
    """A `risk` adds the `triage` column. The summary holds the `show` worst segments."""
    started = time.monotonic()
    check_output(output, overwrite, [location])
    if second_share is not None and not second_model:
        raise QeError("--second-share needs --second-model")
    if risk is not None and second_model:
        raise QeError("--risk was measured for one model's scores, and does not hold with --second-model")
    with start_job("score", options, small=is_small(location), beside=output) as job:
        resolved = resolve_model(model, options.tracking_uri)
        estimator = Estimator(resolved.folder)
        estimator.verify()
        engines = [table.identity() for table in engine_tables(estimator.manifest.tables, scoring.engines)]
        join, thresholds = join_for(estimator, scoring.join), estimator.thresholds(scoring.threshold)
        triage = None if risk is None else estimator.triage(risk)
        details = {"model": resolved.uri, **_describe(estimator), "thresholds": thresholds}
        second = None
        if second_model:
            other = resolve_model(second_model, options.tracking_uri)
            share, names = 0.2 if second_share is None else second_share, (resolved.uri, other.uri)
            second = SecondStage(estimator, Estimator(other.folder), names, share, scoring)
            details |= second.details()
        job.run.log_params({**details, "join": join, "risk": risk, "output": storage.absolute(output)})

        reading = with_languages(reading, estimator.manifest)
        corpus = open_corpus(location, job.runner, job.work, reading, "score")
        corpus = corpus.in_chunks_of((second or estimator).chunk_rows)
        job.run.log_data("input", location, corpus.digest, corpus.rows)
        check_output(output, overwrite, [location], corpus.rows)
        tokenized, advice = corpus.tokenized, triage.describe() if triage else None
        details |= {"tokenized": tokenized, "triage": advice, "run_id": job.run.id}

        settings = repr((thresholds, engines, triage, second and second.details()))
        made_from = {"input": corpus.digest, "model": estimator.manifest.digest, "settings": settings}
        with resumable(output, options.work_dir, made_from, restart) as parts:
            rescore = second.plan(job, corpus) if second else None

            def save(model: Estimator, chunk: Chunk, rows: pa.Table, scored: pa.Table) -> Totals:
                scored = rescore(chunk, rows, scored) if rescore else scored
                scored = triage.mark(scored) if triage else scored
                tally = tally_rows(scored, *(["triage"] if triage else [SCORED_BY] if rescore else []))
                tally.update(_tally_scores(scored, model.familiar_words(rows, tokenized)))
                return parts.write(chunk, scored, tally, [*scored.column_names, *REPEATING])

            earlier, remaining = parts.progress(corpus.chunks)
            tally = add_up([*earlier, *score_chunks(job, estimator, remaining, tokenized, save, scoring)])
            written = [parts.location(chunk) for chunk in corpus.chunks]
            worst = _worst(job.runner, written, show) if show > 0 else None
            publish(written, output, corpus, overwrite, job.runner, details)
        _record_beside_file(output, details)

        drift, warning = estimator.drift(np.reshape([tally[f"familiar.{n}"] for n in range(6)], (2, 3)))
        if warning:
            note(warning)
        seconds = time.monotonic() - started
        summary = ScoreSummary(resolved.uri, join, tally, corpus.left_out, seconds, advice, worst)
        job.run.log_metrics({**summary.metrics(), "drift": drift, "resumed_parts": len(earlier)})
    return summary


def _worst(runner: Runner, parts: Sequence[str], count: int) -> pa.Table:
    from qe_spark.reports.terminal import worst_segments

    found = runner.map(lambda part: worst_segments(storage.read_parquet(part), count), parts, "Choosing")
    return worst_segments(pa.concat_tables(found), count)


def _describe(estimator: Estimator) -> dict[str, Any]:
    manifest, folder = estimator.manifest, estimator.folder
    with safe_open(folder / WEIGHTS, "numpy") as weights:
        shapes = [weights.get_slice(name).get_shape() for name in weights.keys()]  # noqa: SIM118  Not a dict.
    return {
        "model_digest": manifest.digest,
        "source_lang": manifest.source_lang,
        "target_lang": manifest.target_lang,
        "model_bytes": sum((folder / name).stat().st_size for name in manifest.checksums),
        "model_parameters": sum(map(math.prod, shapes)),
    }


def _record_beside_file(output: str, details: Mapping[str, Any]) -> None:
    """A folder holds the details of its making, and a single file has no place for them."""
    system, path = storage.locate(output)
    if system.get_file_info(path).is_file:
        storage.write_bytes(hidden_beside(output, "qe_spark.json"), json.dumps(details, indent=1).encode())


def _tally_scores(scored: pa.Table, familiar_words: np.ndarray) -> dict[str, int]:
    tally = {f"familiar.{place}": count for place, count in enumerate(familiar_words.ravel().tolist())}
    tally["with_hter"] = pc.count(scored["hter"]).as_py()
    tally["hter"] = pc.sum(scored["hter"], min_count=0).as_py()
    for level in LEVELS:
        bad = pc.struct_field(pc.list_flatten(scored[level]), "bad")
        tally[level], tally[f"bad_{level}"] = pc.count(bad).as_py(), pc.sum(bad, min_count=0).as_py()
    return tally
