"""What every job has: a runner, an MLflow run and a scratch folder that its tasks share."""

from __future__ import annotations

import os
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from qe_spark import storage
from qe_spark.errors import QeError
from qe_spark.runner import LocalRunner, Runner

if TYPE_CHECKING:
    from qe_spark.tracking.runs import Run

NO_SPARK = "none"
# About 40,000 segments, which one core scores in less time than Spark takes to start.
SMALL_INPUT_BYTES = 12 << 20


@dataclass(frozen=True)
class JobOptions:
    master: str | None = None
    tracking_uri: str | None = None
    work_dir: str | None = None


@dataclass(frozen=True)
class Job:
    runner: Runner
    run: Run
    work: str
    # Whether tasks may run on hosts that do not see the driver's files.
    on_cluster: bool = False

    def share(self, folder: str) -> str:
        """Where every task can read `folder`. One that may be on the driver alone goes to the work folder."""
        if not (self.on_cluster and storage.is_local(folder)):
            return storage.absolute(folder)
        copy = f"{self.work}/shared-{uuid.uuid4().hex}"
        storage.copy_folder(folder, copy)
        return copy


@contextmanager
def start_job(
    name: str, options: JobOptions, *, small: bool = False, beside: str | None = None
) -> Iterator[Job]:
    """A `small` job starts no JVM unless Spark was asked for. Scratch files go `beside` the output."""
    submitted = "PYSPARK_GATEWAY_PORT" in os.environ
    without_spark = options.master == NO_SPARK or (small and options.master is None and not submitted)
    with ExitStack() as stack:
        # Entered first, so that it is removed after the last task has been stopped.
        work = stack.enter_context(_scratch_folder(options.work_dir, beside))
        spark = None
        if not without_spark:
            from qe_spark.spark.runner import spark_runner

            spark = stack.enter_context(spark_runner(name, options.master))
        # Imported late, so that MLflow loads while the JVM starts.
        from qe_spark.tracking.runs import start_run

        run = stack.enter_context(start_run(name, options.tracking_uri))
        run.log_params({"master": spark.context.master if spark else NO_SPARK})
        job = Job(spark or LocalRunner(), run, work, on_cluster=spark is not None and not spark.is_local)
        if job.on_cluster:
            _check_shared(job)
        yield job


def is_small(*inputs: str) -> bool:
    from qe_spark.formats.corpus import input_size

    return sum(map(input_size, inputs)) <= SMALL_INPUT_BYTES


def hidden_beside(output: str, purpose: str) -> str:
    parent, _, name = storage.absolute(output).rpartition("/")
    return f"{parent}/.{name}.{purpose}"


@contextmanager
def _scratch_folder(work_dir: str | None, beside: str | None) -> Iterator[str]:
    unique = f"qe-spark-{uuid.uuid4().hex}"
    if work_dir is None and beside is not None:
        # A name that the next job on this output knows, so that it clears what a killed one left.
        owned = hidden_beside(beside, "work")
        folder = f"{owned}/{unique}"
    else:
        owned = folder = f"{storage.absolute(work_dir or tempfile.gettempdir())}/{unique}"
    storage.remove(owned)
    system, path = storage.locate(folder)
    system.create_dir(path)
    if storage.is_local(folder) and work_dir is None and beside is None:
        Path(path).chmod(0o700)  # Users' text must not be readable by all in the system's folder.
    try:
        yield folder
    finally:
        storage.remove(owned)


def _check_shared(job: Job) -> None:
    probe = f"{job.work}/_probe"
    storage.write_bytes(probe, b"")
    if not all(job.runner.map(storage.exists, [probe] * job.runner.slots, "Reaching the executors")):
        raise QeError(
            f"The executors cannot see the work folder {job.work}. "
            "Give --work-dir a folder on a shared file system, or an object-store URI."
        )
