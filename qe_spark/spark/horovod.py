"""Training on several ranks, through `horovod.spark`. No other file imports Horovod."""

from __future__ import annotations

import io
import os
import queue
import socket
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch

from qe_spark.errors import QeError
from qe_spark.runner import Result, Runner
from qe_spark.spark.supervisor import Pulse, Supervisor
from qe_spark.training.ranks import Ranks

START_SECONDS = 120
STALL_SECONDS = 300
# Executors register one by one, so a new application may not have all its slots yet.
REGISTRATION_SECONDS = 10
SERVICE = "qe-spark supervisor"
KEY_VARIABLE = "QE_SPARK_SUPERVISOR_KEY"


def check_workers(runner: Runner, workers: int) -> None:
    """Refuse now what Horovod would fail at, or wait minutes for."""
    if workers == 1:
        return
    from qe_spark.spark.runner import SparkRunner

    if not isinstance(runner, SparkRunner):
        raise QeError(f"--workers {workers} needs Spark: leave out `--master none`")
    package = find_spec("horovod")
    if package is None or not any(Path(str(package.origin)).parent.glob("torch/mpi_lib*")):
        raise QeError(
            f"--workers {workers} needs Horovod built for this torch. "
            f"In a checkout of qe-spark, run: infra/install-horovod.sh {sys.executable}"
        )
    slots = runner.wait_for_slots(workers, REGISTRATION_SECONDS)
    if workers > slots:
        raise QeError(
            f"--workers {workers} needs {workers} task slots at once, and Spark has {slots} "
            f"on {runner.context.master}. Ask for fewer workers, or for more cores or GPUs."
        )


def run_ranks(
    runner: Runner,
    work: Callable[[Ranks], Result],
    workers: int,
    on_report: Callable[[dict[str, Any]], None] = lambda _: None,
) -> Result:
    """Call `work` on every rank and return rank 0's result. One worker is this process."""
    if workers == 1:
        return work(Ranks(on_report=on_report))
    check_workers(runner, workers)
    import horovod.spark
    from horovod.runner.common.util import network, secret

    from qe_spark.spark.session import is_on_this_host

    context = runner.context  # type: ignore[attr-defined]
    loopback = is_on_this_host(context.master)
    nics = {socket.if_indextoname(1)} if loopback else None
    supervisor = Supervisor(workers, float(os.environ.get("QE_SPARK_STALL_SECONDS", STALL_SECONDS)))
    reports: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()
    key, abort, output = secret.make_secret_key(), threading.Event(), io.StringIO()

    class Inbox(network.BasicService):
        def _handle(self, message: Any, sender: Any) -> Any:
            if isinstance(message, Pulse):
                supervisor.hear(message)
            elif isinstance(message, Exception):
                supervisor.errors.append(message)
            elif isinstance(message, dict):
                reports.put(message)
            else:
                return super()._handle(message, sender)
            return network.AckResponse()

    with (
        _servers_bound(loopback),
        _supervised(supervisor, abort, key, loopback),
        ThreadPoolExecutor(1) as pool,
    ):
        launched = pool.submit(
            horovod.spark.run,
            partial(_run_rank, work, Inbox(SERVICE, key, nics).addresses()),
            num_proc=workers,
            use_gloo=True,
            nics=nics,
            start_timeout=START_SECONDS,
            executable=context.pythonExec,
            env={"HOROVOD_GLOO_TIMEOUT_SECONDS": str(int(START_SECONDS + supervisor.stall_seconds))},
            stdout=output,
            stderr=output,
            verbose=0,
        )
        try:
            ended = False
            while not ended:
                ended = bool(wait([launched], 0.2).done)
                while not reports.empty():
                    on_report(reports.get())
                if failure := supervisor.failure(ended=ended):
                    if not supervisor.pulses:  # No rank got as far as our code.
                        failure.add_note(output.getvalue()[-2000:])
                    raise failure
        finally:
            abort.set()
    if error := launched.exception():
        raise QeError(f"Horovod could not run {workers} ranks: {error}") from error
    return launched.result()[0]


class HorovodRanks(Ranks):
    def __init__(self, send: Callable[[object], None]) -> None:
        import horovod.torch as hvd
        from horovod.spark.task import get_available_devices

        super().__init__(on_report=send)
        self.rank, self.size = int(os.environ["HOROVOD_RANK"]), int(os.environ["HOROVOD_SIZE"])
        gpus = get_available_devices()
        self.device = device = torch.device(f"cuda:{gpus[0]}" if gpus else "cpu")
        if gpus:
            torch.cuda.set_device(device)
        self._hvd, self._steps, self._waiting = hvd, 0, True
        threading.Thread(target=self._pulse, args=(send,), daemon=True).start()
        hvd.init()
        self._waiting = False
        # Gloo reduces in host memory.
        self._wire_device = device if hvd.nccl_built() else torch.device("cpu")

    def sum(self, values: torch.Tensor) -> torch.Tensor:
        self._waiting = True
        # A name that recurs lets Horovod skip its negotiation.
        name = f"{values.dtype}{tuple(values.shape)}"
        total = self._hvd.allreduce(values.to(self._wire_device), name=name, op=self._hvd.Sum)
        self._steps, self._waiting = self._steps + 1, False
        return total.to(values.device)

    def _pulse(self, send: Callable[[object], None]) -> None:
        place = f"process {os.getpid()} on {socket.gethostname()}"
        while True:
            send(Pulse(self.rank, place, self._steps, self._waiting))
            time.sleep(1)


def _run_rank(work: Callable[[Ranks], Result], inbox: dict[str, Any]) -> Result | None:
    from horovod.common.exceptions import HorovodInternalError
    from horovod.runner.common.util.network import BasicClient

    send = BasicClient(SERVICE, inbox, bytes.fromhex(os.environ[KEY_VARIABLE]), verbose=0)._send
    try:
        ranks = HorovodRanks(send)
        result = work(ranks)
        ranks.sum(torch.zeros(1))  # Horovod stops every rank as soon as one leaves.
    except HorovodInternalError:
        raise  # Another rank's failure.
    except Exception as error:
        bug = RuntimeError(f"Rank {os.environ['HOROVOD_RANK']} failed:\n{traceback.format_exc()}")
        send(error if isinstance(error, QeError | OSError) else bug)
        raise
    return result if ranks.rank == 0 else None


@contextmanager
def _servers_bound(loopback: bool) -> Iterator[None]:
    """Horovod's servers listen on every interface, whatever `nics` says, and one is never closed."""
    servers = []

    def serve(make_server: Callable[[tuple[str, int]], Any]) -> tuple[Any, int]:
        servers.append(make_server(("127.0.0.1" if loopback else "", 0)))
        return servers[-1], servers[-1].server_address[1]

    try:
        with (
            patch("horovod.runner.common.util.network.find_port", serve),
            patch("horovod.runner.http.http_server.find_port", serve),
        ):
            yield
    finally:
        for server in servers:
            server.shutdown()
            server.socket.close()


@contextmanager
def _supervised(supervisor: Supervisor, abort: threading.Event, key: bytes, loopback: bool) -> Iterator[None]:
    """Hook into `horovod.spark.run`, which has no way to watch, stop or prepare its ranks."""
    driver, gloo = import_module("horovod.spark.runner"), import_module("horovod.spark.gloo_run")
    make_mapper, launch_gloo = driver._make_mapper, gloo.launch_gloo

    def make_our_mapper(*args: Any) -> Callable[[int, Any], list[Any]]:
        return partial(_host_rank, make_mapper(*args), key, loopback)

    def launch_and_watch(command: Any, execute: Callable[..., tuple[int, float]], *args: Any) -> None:
        def execute_and_tell(command: str, slot: Any, events: Any) -> tuple[int, float]:
            code, ended_at = execute(command, slot, events)
            supervisor.exited(slot.rank, code)
            return code, ended_at

        launch_gloo(command, execute_and_tell, *args)

    with ExitStack() as hooks:
        for hook in (
            patch.object(driver, "_make_mapper", make_our_mapper),
            patch.object(gloo, "launch_gloo", launch_and_watch),
            # In place of signal handlers, which need the main thread and are never removed.
            patch("horovod.runner.gloo_run.register_shutdown_event", lambda: abort),
            # Stack traces of consequences would bury the cause.
            patch.object(driver, "in_thread", partial(driver.in_thread, silent=True)),
            patch.object(import_module("horovod.spark.driver.rsh"), "traceback"),
        ):
            hooks.enter_context(hook)
        yield


def _host_rank(mapper: Callable[[int, Any], Any], key: bytes, loopback: bool, *task: Any) -> list[Any]:
    """In the Spark task whose child is the rank. The child must find the code that Spark shipped."""
    unzipped_first = sorted(filter(None, sys.path), key=lambda entry: entry.endswith((".zip", ".jar")))
    environment = {"PYTHONPATH": os.pathsep.join(unzipped_first), KEY_VARIABLE: key.hex()}
    with patch.dict(os.environ, environment), _servers_bound(loopback):
        return list(mapper(*task))
