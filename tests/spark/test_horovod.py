import os
import signal
import time

import psutil
import pytest
import torch

from qe_spark.errors import InputError, QeError
from qe_spark.features.blocks import Features
from qe_spark.features.extractor import input_columns
from qe_spark.runner import LocalRunner
from qe_spark.spark.horovod import check_workers, run_ranks
from qe_spark.training.loop import Optimiser, initial_network
from qe_spark.training.ranks import Ranks
from qe_spark.training.shards import Stream
from tests.spark.listening import is_loopback, listening

pytest.importorskip("horovod", reason="needs Horovod: make install")


@pytest.fixture(scope="module")
def trained(spark_runner, toy_features):
    """One epoch on two real ranks and on one process, and what was listening meanwhile."""
    config, prepared = toy_features
    config = config.model_copy(update={"architecture": "single", "features": "sbi", "dropout": 0.0})
    columns, moments, shards = input_columns(config, prepared.columns), prepared.moments, prepared.train

    def share(rank):
        return Stream(shards, config.batch_size, rank, 2).batches([1])

    def learn(ranks, batches):
        network = initial_network(config, columns, moments).eval()
        optimiser = Optimiser(network, 0, config, ranks)
        for batch in batches:
            optimiser.step(batch)
        return torch.nn.utils.parameters_to_vector(network.parameters()).detach()

    def on_rank(ranks):
        if ranks.rank == 0:
            ranks.report({"size": ranks.size})
        weights = learn(ranks, share(ranks.rank))
        return weights, ranks.sum(weights) - weights

    spark_runner.map(abs, [0], "Starting")
    seen = {"before": listening(), "handlers": [*map(signal.getsignal, (signal.SIGINT, signal.SIGTERM))]}
    seen["first"], seen["second"] = run_ranks(
        spark_runner, on_rank, 2, lambda report: seen.update(report=report, during=listening())
    )
    seen["alone"] = learn(Ranks(), map(Features.join, zip(share(0), share(1), strict=True)))
    return seen | {"untrained": learn(Ranks(), []), "after": listening()}


def test_two_ranks_end_on_the_weights_of_one_process(trained):
    torch.testing.assert_close(trained["first"], trained["second"], atol=1e-6, rtol=0)
    moved = (trained["alone"] - trained["untrained"]).norm()
    assert (trained["first"] - trained["alone"]).norm() < 1e-3 * moved
    assert trained["report"] == {"size": 2}


def test_nothing_listens_beyond_loopback_or_after_the_run(trained):
    assert len(trained["during"] - trained["before"]) >= 5
    assert all(map(is_loopback, trained["during"]))
    assert trained["after"] <= trained["before"]
    assert trained["handlers"] == [*map(signal.getsignal, (signal.SIGINT, signal.SIGTERM))]


def refuse():
    raise InputError("shard 7 is damaged")


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda: os.kill(os.getpid(), signal.SIGKILL), r"rank 1 \(process \d+ on .*\) was killed by SIGKILL"),
        (
            lambda: os.kill(os.getpid(), signal.SIGSTOP),
            r"stopped: rank 1 \([^)]*\) hung, with no step for 6 s",
        ),
        (refuse, "^shard 7 is damaged$"),
    ],
    ids=["killed", "frozen", "raising"],
)
def test_a_failed_rank_stops_training_with_the_real_cause(
    spark_runner, monkeypatch, tmp_path, fault, message
):
    monkeypatch.setenv("QE_SPARK_STALL_SECONDS", "6")

    def work(ranks):
        (tmp_path / str(os.getpid())).touch()
        for step in range(100):
            ranks.sum(torch.ones(3))
            if step == 5 and ranks.rank == 1:
                fault()

    with pytest.raises(QeError, match=message):
        run_ranks(spark_runner, work, 2)
    ranks = list(tmp_path.iterdir())
    assert len(ranks) == 2
    assert time.time() - ranks[0].stat().st_mtime < 40
    # A killed process stays listed until it is reaped, which the driver does not wait for.
    ids = {int(rank.name) for rank in ranks}
    _, listed = psutil.wait_procs([process for process in psutil.process_iter() if process.pid in ids], 15)
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in listed)


def test_more_workers_than_slots_are_refused(spark_runner):
    with pytest.raises(QeError, match="needs 3 task slots at once, and Spark has 2"):
        check_workers(spark_runner, 3)
    with pytest.raises(QeError, match="needs Spark"):
        check_workers(LocalRunner(), 2)


def test_one_worker_is_this_process():
    assert run_ranks(LocalRunner(), lambda ranks: (os.getpid(), ranks.size), 1) == (os.getpid(), 1)
