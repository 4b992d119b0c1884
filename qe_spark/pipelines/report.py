"""The `report` job: one HTML page from any number of scored segments."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qe_spark import storage
from qe_spark.errors import InputError, QeError
from qe_spark.formats.corpus import HIDDEN, Chunk
from qe_spark.formats.output import check_replaceable
from qe_spark.pipelines.job import JobOptions, is_small, start_job
from qe_spark.pipelines.scored import Request, Scored
from qe_spark.reports.evidence import Evidence, find_evidence
from qe_spark.reports.page import render
from qe_spark.reports.summary import (
    Summary,
    keep_worst,
    leading_sums,
    sums_of,
    within_page,
    words_of,
    worst_of,
)
from qe_spark.runner import buckets_by_key
from qe_spark.text.tokens import tokenize
from qe_spark.tracking.store import without_passwords

_USUAL_COLUMNS = ("file", "engine", "client")
_CHUNKS_A_BUCKET = 50


def report(
    request: Request,
    output: str,
    options: JobOptions,
    *,
    by: Sequence[str] | None = None,
    most: int = 500,
    overwrite: bool = False,
) -> Summary:
    """Totals are given `by` these columns, and at `most` so many segments are shown."""
    if not output.lower().endswith((".html", ".htm")):
        raise QeError(f"{output}: a report is a web page. End its name in .html")
    check_replaceable(output, overwrite, [request.location], is_folder=False)
    with start_job("report", options, small=is_small(request.location), beside=output) as job:
        scored = Scored.open(job, request, options.tracking_uri, needs_marks=True)
        summary = _summarise(scored, _columns(scored, by), most)
        page = _page(scored, summary).encode()
        check_replaceable(output, overwrite, [request.location], is_folder=False)
        storage.write_bytes(output, page)
        with tempfile.TemporaryDirectory() as folder:
            (copy := Path(folder, "report.html")).write_bytes(page)
            job.run.log_artifact(copy)
        job.run.log_params({"output": storage.absolute(output), "by": list(summary.groups)})
        job.run.log_metrics(
            {name: summary.total[name] for name in ("segments", "scored", "words", "flagged")}
        )
    return summary


def _columns(scored: Scored, asked: Sequence[str] | None) -> list[str]:
    schema = scored.corpus.schema
    if scored.scoring and scored.estimator:
        schema = scored.estimator.output_schema(schema)
    present = [name for name in schema.names if name not in HIDDEN]
    columns = []
    for wanted in (*(asked or _USUAL_COLUMNS), "triage"):
        found = [wanted] if wanted in present else [n for n in present if n.casefold() == wanted.casefold()]
        if not found and wanted in (asked or ()):
            raise InputError(f"{scored.corpus.location}: no column {wanted!r} (found: {', '.join(present)})")
        columns += found[:1]
    return list(dict.fromkeys(columns))


def _summarise(scored: Scored, columns: list[str], most: int) -> Summary:
    work, buckets = scored.job.work, 1 + len(scored.corpus.chunks) // _CHUNKS_A_BUCKET

    def summarise_chunk(chunk: Chunk, rows: pa.Table) -> float:
        worst = worst_of(rows, chunk.first_row, columns, most)
        storage.write_parquet(f"{work}/sums-{chunk.index}.parquet", sums_of(rows, columns))
        storage.write_parquet(f"{work}/worst-{chunk.index}.parquet", worst)
        return worst["hter"][0].as_py() if len(worst) else -1.0

    highest = np.array(scored.map(summarise_chunk, "Summing"))
    sums = scored.job.runner.shuffle(
        lambda index: buckets_by_key(storage.read_parquet(f"{work}/sums-{index}.parquet"), "key", buckets),
        range(len(highest)),
        lambda _, parts: leading_sums(parts),
        "Ranking",
    )
    # One part at a time, and only until no other can hold anything worse.
    first, *others = np.argsort(-highest, kind="stable")
    worst = storage.read_parquet(f"{work}/worst-{first}.parquet")
    for index in others:
        if len(worst) == most and highest[index] <= worst["hter"][-1].as_py():
            break
        worst = keep_worst(
            pa.concat_tables([worst, storage.read_parquet(f"{work}/worst-{index}.parquet")]), most
        )
    return Summary.of(sums, columns, within_page(worst, most))


def _page(scored: Scored, summary: Summary) -> str:
    worst, estimator, corpus = summary.worst, scored.estimator, scored.corpus
    if worst["source_words"].null_count:
        source = tokenize(worst["source"], scored.languages[0], corpus.tokenized)
    else:
        source = words_of(worst["source_words"])
    flagged = pc.struct_field(pc.list_flatten(worst["words"]), "bad").to_numpy()
    evidence = (
        find_evidence(estimator, source, words_of(worst["words"]), flagged) if estimator else Evidence()
    )
    # A page is passed on, so it names no folders.
    model = scored.model or ""
    facts = {
        "title": without_passwords(corpus.location).rstrip("/").rpartition("/")[2],
        "model": model if model.startswith(("models:/", "runs:/")) else model.rpartition("/")[2],
        "triage": scored.record.get("triage"),
    }
    return render(summary, source, evidence, scored.languages, facts)
