import time

from qe_spark.spark.supervisor import EXECUTOR_LOST, Pulse, Supervisor


def test_the_rank_that_the_others_wait_for_is_the_hung_one():
    supervisor = Supervisor(3, stall_seconds=0.05)
    for _ in range(2):
        for rank in range(3):
            supervisor.hear(Pulse(rank, f"host {rank}", steps=9, waiting=rank != 2))
        time.sleep(0.06)
    assert "stopped: rank 2 (host 2) hung" in str(supervisor.failure())


def test_ranks_that_step_are_left_alone():
    supervisor = Supervisor(1, stall_seconds=60)
    supervisor.hear(Pulse(0, "here", steps=1, waiting=False))
    supervisor.exited(0, 0)
    assert supervisor.failure(ended=True) is None


def test_the_rank_that_failed_in_its_all_reduce_is_not_blamed():
    supervisor = Supervisor(2, stall_seconds=60)
    supervisor.exited(0, 1)
    supervisor.exited(1, EXECUTOR_LOST)
    assert "rank 1 was lost with its Spark task" in str(supervisor.failure(ended=True))
