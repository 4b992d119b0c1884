"""A user's own Spark program, which test_cluster.py submits: on_executors.py MODEL WORK_DIR."""

import json
import sys

from pyspark.sql import SparkSession

import qe_spark
from qe_spark.errors import QeError
from qe_spark.pipelines.job import JobOptions, start_job
from qe_spark.spark.horovod import check_workers
from qe_spark.spark.runner import spark_runner


def look(_):
    from numba.core import event

    with event.install_recorder("numba:compile") as compilations:
        from qe_spark.text.tokens import tokenize

        tokenize(["The teacher."], "en")
    return {"code": qe_spark.__file__, "compiled_again": len(compilations.buffer)}


spark = SparkSession.builder.config("spark.ui.enabled", "false").getOrCreate()
frame = spark.createDataFrame([(7, "Dalor.", "The teacher.")], "id long, source string, mt string")
seen = {"hter": qe_spark.load(sys.argv[1]).transform(frame).collect()[0].hter}
with spark_runner("look") as runner:
    seen |= runner.map(look, [0], "Looking")[0]
    try:
        check_workers(runner, 3)
    except QeError as error:
        seen["too_many"] = str(error)
try:
    with start_job("probe", JobOptions(work_dir=sys.argv[2])):
        pass
except QeError as error:
    seen["refusal"] = str(error)
print(json.dumps(seen))
