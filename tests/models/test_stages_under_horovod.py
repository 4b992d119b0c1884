import pytest

from qe_spark.features.extractor import input_columns
from qe_spark.spark.horovod import run_ranks
from qe_spark.training.loop import fit

pytest.importorskip("horovod", reason="needs Horovod: make install")

STAGES = {"independent": 2, "cascade": 3, "cascade-joint": 1}


def test_every_stage_learns_on_two_ranks(spark_runner, toy_features):
    default, prepared = toy_features
    settings = {"features": "sbi", "epochs": 2, "learning_rate": 0.02}
    configs = [default.model_copy(update=settings | {"architecture": name}) for name in STAGES]

    def work(ranks):
        for config in configs:
            columns = input_columns(config, prepared.columns)
            fit(ranks, config, columns, prepared.moments, prepared.train, prepared.dev)

    reports = []
    run_ranks(spark_runner, work, 2, reports.append)
    firsts, seconds = reports[::2], reports[1::2]
    assert [report["stage"] for report in firsts] == [stage for n in STAGES.values() for stage in range(n)]
    assert all(second["dev_loss"] < first["dev_loss"] for first, second in zip(firsts, seconds, strict=True))
