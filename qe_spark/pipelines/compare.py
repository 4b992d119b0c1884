"""The `compare` job: several models on one test set."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass

import numpy as np

from qe_spark.errors import QeError
from qe_spark.estimator import Estimator
from qe_spark.evaluation.comparison import NULL_HYPOTHESIS, Standing, standings
from qe_spark.evaluation.metrics import METRICS
from qe_spark.evaluation.significance import TRIALS
from qe_spark.formats.corpus import ReadOptions
from qe_spark.pipelines.evaluate import Benchmark, trained_on
from qe_spark.pipelines.job import JobOptions, is_small, start_job
from qe_spark.pipelines.scoring import ScoringOptions
from qe_spark.tracking.registry import resolve_model


@dataclass(frozen=True)
class Comparison:
    signature: str
    segments: int
    # For each model, the segments of the input that it was trained or tuned on.
    trained_on: dict[str, int]
    # Reason -> segments of the input that no model was measured on.
    left_out: dict[str, int]
    levels: dict[str, Standing]


def compare(
    location: str,
    models: Sequence[str],
    reading: ReadOptions,
    scoring: ScoringOptions,
    options: JobOptions,
    scheme: str | None = None,
    metric: str | None = None,
) -> Comparison:
    if len(models) < 2 or len(set(models)) < len(models):
        raise QeError("give two or more different models, each with --model")
    with start_job("compare", options, small=is_small(location)) as job:
        resolved = {model: resolve_model(model, options.tracking_uri) for model in models}
        estimators = {model: Estimator(found.folder) for model, found in resolved.items()}
        benchmark = Benchmark.open(job, location, list(estimators.values()), reading, scoring, scheme)
        job.run.log_params({"models": [found.uri for found in resolved.values()]})
        return compare_on(benchmark, estimators, metric, unseen_only=False)


def compare_on(
    benchmark: Benchmark, estimators: Mapping[str, Estimator], metric: str | None, unseen_only: bool
) -> Comparison:
    """Measure the models and log the outcome. By default, the first one's own metric is tested."""
    tuned_for = benchmark.scoring.threshold
    if not isinstance(tuned_for, str):
        tuned_for = next(iter(estimators.values())).manifest.threshold_metric
    metric = metric or (tuned_for if tuned_for in METRICS else "f1-mult")

    tallies = {name: benchmark.measure(estimator) for name, estimator in estimators.items()}
    seen = {name: trained_on(estimators[name], tally) for name, tally in tallies.items()}
    skipped = np.any(list(seen.values()), axis=0) & unseen_only
    left_out = benchmark.corpus.left_out | ({"trained on": int(skipped.sum())} if skipped.any() else {})
    threshold = "own" if benchmark.scoring.threshold is None else benchmark.scoring.threshold
    comparison = Comparison(
        benchmark.signature(threshold=threshold, test=metric, trials=TRIALS),
        int(np.count_nonzero(~skipped)),
        {name: int(rows.sum()) for name, rows in seen.items()},
        left_out,
        standings(tallies, metric, ~skipped),
    )
    _log(benchmark, comparison)
    return comparison


def _log(benchmark: Benchmark, comparison: Comparison) -> None:
    """A nested run for each system, so that MLflow's table and charts set them side by side."""
    run = benchmark.job.run
    run.log_params({"signature": comparison.signature})
    run.log_metrics({"segments": comparison.segments})
    run.log_dict(asdict(comparison), "comparison.json")
    for system in (*comparison.trained_on, NULL_HYPOTHESIS):
        with run.nested(system) as nested:
            for level, standing in comparison.levels.items():
                if system in standing.scores:
                    p_value = standing.p_values[system].get(standing.best)
                    nested.log_metrics({level: standing.scores[system] | {"p_against_best": p_value}})
