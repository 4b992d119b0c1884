"""What speed.py times in a process of its own: speed_programs.py FUNCTION ARGUMENT...

Each imports what it needs, as that is part of the time. Figures go to the last line, as JSON.
"""

import json
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

FLAT_RESULTS = {
    "udf_lean": "status string, hter float, words_p_bad array<float>",
    "udf_flat": (
        "status string, hter float, words_start array<int>, words_end array<int>, words_p_bad array<float>, "
        "words_bad array<boolean>, gaps_p_bad array<float>, gaps_bad array<boolean>, "
        "source_words_p_bad array<float>"
    ),
}
PAIRS_PER_ITEM = 1_000_000


def _seconds(work: Callable[..., Any], *arguments: Any) -> float:
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def python_api(model: str, segments: str) -> dict[str, float]:
    started = time.perf_counter()
    import qe_spark

    estimator = qe_spark.load(model)
    loaded = time.perf_counter() - started
    rows = map(json.loads, Path(segments).read_text(encoding="utf-8").splitlines())
    each = [_seconds(estimator.score, row["source"], row["mt"]) for row in rows]
    return {"load_seconds": loaded, "segment_seconds": statistics.median(each)}


def throughput(model: str, segments: str) -> dict[str, float]:
    """Raw text in memory to scores in memory."""
    import pyarrow.parquet as pq

    import qe_spark

    estimator, table = qe_spark.load(model), pq.read_table(segments)
    return {"rate": len(table) / _seconds(estimator.score, table)}


def kernel(model: str, segments: str) -> dict[str, float]:
    """The six feature families alone, look-ups included, on tokens and in the batches of scoring."""
    import pyarrow.parquet as pq

    import qe_spark
    from qe_spark.compiled import groups_of
    from qe_spark.estimator import BATCH_TOKENS
    from qe_spark.features.bilingual import bilingual_features

    estimator = qe_spark.load(model)
    _, _, source, mt = estimator.screen(pq.read_table(segments), False)
    ((name, index),) = estimator.indexes(source, mt, {}).items()
    longest = estimator.manifest.tables[name].longest_source
    batches = [
        (source.take(rows), mt.take(rows)) for rows in groups_of(source.lengths + mt.lengths, BATCH_TOKENS)
    ]
    passes = [
        sum(_seconds(bilingual_features, *batch, index, longest) for batch in batches) for _ in range(9)
    ]
    return {"rate": len(mt) / statistics.median(passes)}


def data_frame(way: str, model: str, segments: str, output: str) -> dict[str, float]:
    """Parquet to Parquet through a Spark DataFrame."""
    from qe_spark.spark.runner import spark_runner

    with spark_runner(way) as runner:
        spark = runner.session
        frame = spark.read.parquet(segments)
        if way.startswith("transform"):
            import qe_spark

            frame = qe_spark.load(model).transform(frame)
        elif way.startswith("udf"):
            from mlflow.pyfunc import spark_udf

            flat = {"result_type": FLAT_RESULTS[way], "params": {"flat": True}} if way in FLAT_RESULTS else {}
            frame = frame.withColumn("qe", spark_udf(spark, model, **flat)("source", "mt"))
        frame.write.save(output, "noop" if way == "transform_alone" else "parquet", "append")
    return {}


def large_table(real: str, pairs: str, output: str) -> dict[str, float]:
    """A real table, so that segments find matches, among so many made-up pairs."""
    import numpy as np
    import pyarrow as pa
    import pyarrow.compute as pc
    from speed_data import made_up_words

    from qe_spark.spark.runner import spark_runner
    from qe_spark.tables import store
    from qe_spark.tables.build import build_table

    wanted = int(pairs)

    def phrases(numbers: np.ndarray) -> pa.Array:
        words = (made_up_words(part) for part in (numbers % 997, numbers // 997, numbers % 101))
        return pc.ascii_lower(pc.binary_join_element_wise(*words, " "))

    def read(start: int) -> list[pa.Table]:
        if start < 0:
            return [store.read_pairs(real).select(["source", "target", "count"])]
        numbers = np.arange(start, min(start + PAIRS_PER_ITEM, wanted))
        # Three translations of each source.
        return [
            pa.table(
                {"source": phrases(numbers // 3), "target": phrases(numbers), "count": 1.0 + numbers % 5}
            )
        ]

    items = [-1, *range(0, wanted, PAIRS_PER_ITEM)]
    with spark_runner("table") as runner:
        info = build_table(runner, read, items, output, languages=("ro", "en"), buckets=len(items))
    return {"pairs": info.pairs}


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
