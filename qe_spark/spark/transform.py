"""Scoring a user's Spark DataFrame."""

import os
import sys
from collections.abc import Iterator

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.internal import InternalFunction
from pyspark.sql.pandas.types import from_arrow_schema

from qe_spark.errors import InputError
from qe_spark.estimator import Estimator, Threshold
from qe_spark.output import RESULTS, with_results
from qe_spark.pipelines.scoring import cached_estimator
from qe_spark.spark.shipping import ship, ship_code
from qe_spark.spark.stages import use_assigned_gpu
from qe_spark.tables.engines import engine_tables


def transform(
    estimator: Estimator, frame: DataFrame, tokenized: bool = False, threshold: Threshold = None
) -> DataFrame:
    """Only `source` and `mt` go to Python. The other columns stay in the JVM, whatever their types."""
    for name in ("source", "mt"):
        if name not in frame.columns:
            raise InputError(f"there is no `{name}` column, only: {', '.join(frame.columns)}")
    estimator.thresholds(threshold)
    estimator.verify()
    engine_tables(estimator.manifest.tables, estimator.engines)
    context = frame.sparkSession.sparkContext
    if "PYSPARK_PYTHON" not in os.environ:
        context.pythonExec = sys.executable
    ship_code(context)
    shipped, digest, engines = ship(context, estimator.folder), estimator.manifest.digest, estimator.engines

    def score(batches: Iterator[tuple[pa.Array, pa.Array]]) -> Iterator[pa.Array]:
        use_assigned_gpu()
        model = cached_estimator(shipped(), digest, engines)
        for source, mt in batches:
            scored = model.score_table(pa.table({"source": source, "mt": mt}), tokenized, threshold)
            yield scored.select(RESULTS.names).to_struct_array().combine_chunks()

    # Not deterministic as far as Spark knows, or a filter on the scores would have them computed twice.
    scorer = F.arrow_udf(score, from_arrow_schema(RESULTS)).asNondeterministic()  # type: ignore[call-overload]
    if "id" not in frame.columns:
        frame = frame.select(InternalFunction.distributed_sequence_id().alias("id"), "*")
    # Columns go by position, as their names may hold dots or differ only in case.
    places = [f"column_{place}" for place in range(len(frame.columns))]
    kept = with_results(pa.table([[place] for place in places], frame.columns), {}).drop_columns(
        RESULTS.names
    )
    source, mt = (F.col(kept[name][0].as_py()).cast("string") for name in ("source", "mt"))
    with_scores = frame.toDF(*places).withColumn("scores", scorer(source, mt))
    given = (F.col(place).alias(name) for name, place in kept.to_pylist()[0].items())
    return with_scores.select(*given, "scores.*")
