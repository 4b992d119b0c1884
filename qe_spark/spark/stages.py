"""Running one Spark action with a progress bar, and with a task's own error as its failure."""

import errno
import gc
import threading
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, wait
from functools import cache
from typing import TypeVar

from py4j.protocol import Py4JJavaError
from pyspark import Accumulator, AccumulatorParam, SparkContext, TaskContext
from pyspark.errors import PySparkException

from qe_spark.errors import QeError
from qe_spark.progress import note, progress_bar
from qe_spark.spark.session import java_message

Result = TypeVar("Result")

POLL_SECONDS = 0.1
PATIENCE_SECONDS = 30
# Trying again would not help with these.
LASTING_ERRORS = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EACCES, errno.EROFS, errno.ENOENT}


class _Concatenate(AccumulatorParam[list]):
    def zero(self, value: list) -> list:
        return []

    def addInPlace(self, first: list, second: list) -> list:
        return first + second


class Failures:
    """Carries errors that the user can put right to the driver, whole and without Spark's retries."""

    def __init__(self, context: SparkContext) -> None:
        self._found: Accumulator[list] = context.accumulator([], _Concatenate())

    def guard(self, position: int, produce: Callable[[], Iterable[Result]]) -> Iterator[Result]:
        """In a task: what `produce` gives, up to such an error."""
        use_assigned_gpu()
        try:
            yield from produce()
        except QeError as error:
            self._found.add([(position, error)])
        except OSError as error:
            if error.errno not in LASTING_ERRORS:
                raise
            self._found.add([(position, error)])
        _freeze_modules()

    def raise_first(self) -> None:
        if self._found.value:
            raise min(self._found.value, key=lambda failure: failure[0])[1]


def use_assigned_gpu() -> None:
    """In a task: make the GPU that Spark gave it, if any, torch's current one."""
    task = TaskContext.get()
    if task and (gpus := task.resources().get("gpu")):
        import torch

        torch.cuda.set_device(int(gpus.addresses[0]))


@cache
def _freeze_modules() -> None:
    """Spark collects garbage after each task, which would walk through all of torch's objects."""
    gc.collect()
    gc.freeze()


def in_background(context: SparkContext, action: Callable[[], Result], group: str) -> Future[Result]:
    """Start `action`, so that the caller can watch its jobs and cancel them by `group`."""
    outcome: Future[Result] = Future()

    def run() -> None:
        try:
            context.setJobGroup(group, group, interruptOnCancel=True)
            outcome.set_result(action())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return outcome


def watch(
    context: SparkContext, action: Callable[[], Result], failures: Failures, title: str, tasks: int
) -> Result:
    """Run `action`, which takes about `tasks` tasks, until it ends or one of them reports a failure."""
    group = f"{title} {uuid.uuid4().hex[:8]}"
    outcome = in_background(context, action, group)
    impatient_at = time.monotonic() + PATIENCE_SECONDS
    try:
        with progress_bar(title, tasks) as report:
            while not wait([outcome], POLL_SECONDS).done:
                failures.raise_first()
                report(min(_finished_tasks(context, group), tasks))
                if time.monotonic() > impatient_at and not task_slots(context):
                    note(f"Waiting for executors: {context.master} has given this job none.")
                    impatient_at = float("inf")
    finally:
        if not outcome.done():
            context._jsc.sc().cancelJobGroupAndFutureJobs(group)
    failures.raise_first()
    try:
        return outcome.result()
    except (Py4JJavaError, PySparkException) as error:
        message = java_message(error)
        if "Traceback (most recent call last)" in message:
            raise RuntimeError(f"{title} failed in a task. {message}") from None
        raise QeError(f"{title} failed on Spark. {message}") from error


def task_slots(context: SparkContext) -> int:
    """How many tasks the executors that are up can run at once, given the cores and GPUs of a task."""
    scala = context._jsc.sc()
    return int(scala.maxNumConcurrentTasks(scala.resourceProfileManager().defaultResourceProfile()))


def _finished_tasks(context: SparkContext, group: str) -> int:
    tracker = context.statusTracker()
    jobs = filter(None, map(tracker.getJobInfo, tracker.getJobIdsForGroup(group)))
    stages = filter(None, (tracker.getStageInfo(stage) for job in jobs for stage in job.stageIds))
    return sum(stage.numCompletedTasks for stage in stages)
