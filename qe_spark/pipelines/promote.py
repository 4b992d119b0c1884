"""The `promote` job: move the `champion` alias to a version that has earned it."""

from dataclasses import dataclass

from qe_spark.errors import ModelError
from qe_spark.estimator import Estimator
from qe_spark.evaluation.promotion import objections
from qe_spark.formats.corpus import ReadOptions
from qe_spark.pipelines.compare import Comparison, compare_on
from qe_spark.pipelines.evaluate import Benchmark
from qe_spark.pipelines.job import JobOptions, is_small, start_job
from qe_spark.pipelines.scoring import ScoringOptions
from qe_spark.tracking.registry import CHAMPION, crown, find_model, resolve_model


@dataclass(frozen=True)
class Promotion:
    """The candidate is now the champion, unless there are objections."""

    candidate: str
    former: str | None
    comparison: Comparison
    objections: list[str]


def promote(
    location: str,
    model: str,
    reading: ReadOptions,
    scoring: ScoringOptions,
    options: JobOptions,
    scheme: str | None = None,
    metric: str | None = None,
) -> Promotion:
    candidate = resolve_model(model, options.tracking_uri)
    if candidate.name is None or candidate.version is None:
        raise ModelError(f"{model}: only a registered model can be promoted. Give models:/NAME/VERSION")
    champion = find_model(f"models:/{candidate.name}@{CHAMPION}", options.tracking_uri)
    former = champion.uri if champion else None
    if former == candidate.uri:
        raise ModelError(f"{candidate.uri} is the champion already")

    with start_job("promote", options, small=is_small(location)) as job:
        job.run.log_params({"candidate": candidate.uri, "champion": former})
        # The champion comes first, so that its scheme and metric hold.
        estimators = {found.uri: Estimator(found.folder) for found in (champion, candidate) if found}
        benchmark = Benchmark.open(job, location, list(estimators.values()), reading, scoring, scheme)
        comparison = compare_on(benchmark, estimators, metric, unseen_only=True)
        against = list(objections(comparison.levels, comparison.segments, candidate.uri, former))
        if not against:
            crown(
                candidate.name,
                candidate.version,
                champion.version if champion else None,
                options.tracking_uri,
            )
        job.run.log_metrics({"promoted": not against})
        job.run.log_params({"objections": "; ".join(against) or "none"})
    return Promotion(candidate.uri, former, comparison, against)
