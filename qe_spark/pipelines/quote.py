"""The `quote` job: what the post-editing of any number of segments should cost."""

from typing import Any

import numpy as np
import pyarrow as pa

from qe_spark import storage
from qe_spark.formats.corpus import Chunk
from qe_spark.pipelines.job import JobOptions, is_small, start_job
from qe_spark.pipelines.label import unnamed_language
from qe_spark.pipelines.resuming import add_up
from qe_spark.pipelines.scored import Request, Scored
from qe_spark.pipelines.second_stage import SCORED_BY
from qe_spark.reports.efforts import segment_efforts
from qe_spark.reports.quote import FEWEST_HELD_OUT, Errors, held_out_errors, make_quote, tally_efforts
from qe_spark.reports.rates import RateCard
from qe_spark.runner import buckets_by_key

_BUCKET_ROWS = 1_000_000


def quote(request: Request, card: RateCard, options: JobOptions) -> dict[str, Any]:
    """The quote, as JSON."""
    with start_job("quote", options, small=is_small(request.location)) as job:
        scored = Scored.open(job, request, options.tracking_uri, needs_marks=False)
        corpus, estimator, languages = scored.corpus, scored.estimator, scored.languages
        if corpus.rows and not corpus.source_lang:
            unnamed_language(corpus.chunks[0].read(), "source", corpus.tokenized, "--source-lang")
        has_post_edits = "post_edit" in corpus.schema.names
        trained_on = estimator.training_digests() if estimator and has_post_edits else np.empty(0, np.int64)
        work, tokenized, buckets = job.work, corpus.tokenized, 1 + corpus.rows // _BUCKET_ROWS

        def measure(chunk: Chunk, rows: pa.Table) -> str:
            part = f"{work}/efforts-{chunk.index}.parquet"
            storage.write_parquet(part, segment_efforts(rows, languages, tokenized, trained_on))
            return part

        # Dealt by source, so that a repetition meets its first occurrence, whatever file that is in.
        tallies = job.runner.shuffle(
            lambda part: buckets_by_key(storage.read_parquet(part), "key", buckets),
            scored.map(measure, "Counting words"),
            lambda _, efforts: tally_efforts(efforts, card),
            "Finding repetitions",
        )
        errors, no_range = _errors(scored, card)
        figures = make_quote(add_up(tallies), card, errors)
        job.run.log_params({"rate_card": card.model_dump_json()})
        job.run.log_metrics({name: figures[name] for name in figures.keys() - {"bands", "currency"}})
        result = {"model": scored.model, **figures, "no_range": no_range, "left_out": corpus.left_out}
        job.run.log_dict(result, "quote")
    return result


def _errors(scored: Scored, card: RateCard) -> tuple[dict[str, Errors], str | None]:
    """The errors of the model that gave the scores, or why they are unknown."""
    if not scored.estimator:
        return {}, "that takes the model which gave these scores (--model)"
    if scored.scoring is None and SCORED_BY in scored.corpus.schema.names:
        return {}, "these scores come from two models, and the errors of neither hold for them"
    if errors := held_out_errors(scored.estimator.held_out(), card):
        return errors, None
    return {}, f"the model has under {FEWEST_HELD_OUT} held-out post-edits, or its labels were synthetic"
