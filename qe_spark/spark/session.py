"""Starting Spark: quietly, on loopback unless the cluster is elsewhere, and with our Python."""

import os
import re
import shutil
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

from pyspark import SparkConf, SparkContext
from pyspark.errors import PySparkRuntimeError
from pyspark.java_gateway import launch_gateway

from qe_spark.errors import QeError

ATTEMPTS = 4
SUBMIT_DEFAULT_MASTER = "local[*]"
JAVA_ADVICE = (
    "Install Java 17 or 21 (Debian, Ubuntu: `sudo apt-get install default-jre-headless`; macOS: "
    "`brew install openjdk@17`) or point JAVA_HOME at it. `--master none` runs without Spark, on one core."
)

# Optimising code that runs only at start-up takes half of the JVM's time there, so only hotter code gets it.
JVM_OPTIONS = (
    "-XX:Tier4InvocationThreshold=200000 -XX:Tier4MinInvocationThreshold=50000 "
    "-XX:Tier4CompileThreshold=600000 -XX:Tier4BackEdgeThreshold=1500000"
)

WORKER_ENVIRONMENT = {
    # Spark runs one worker a core. Torch, BLAS and Arrow all heed OMP_NUM_THREADS.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "NUMBA_NUM_THREADS": "1",
}

DEFAULTS = {
    "spark.log.level": "ERROR",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.python.worker.reuse": "true",
    # Shuffles spill once a worker is this large, and one that has loaded torch starts at half of it.
    "spark.python.worker.memory": "1g",
    "spark.sql.catalogImplementation": "in-memory",
    **{f"spark.executorEnv.{name}": value for name, value in WORKER_ENVIRONMENT.items()},
}


def is_local(master: str | None) -> bool:
    """Whether tasks run under the driver's JVM, and so see its files."""
    return master == "local" or str(master).startswith("local[")


def is_on_this_host(master: str) -> bool:
    return master.startswith(("local", "spark://localhost:", "spark://127."))


def active_context() -> SparkContext | None:
    return SparkContext._active_spark_context


def start_context(name: str, master: str | None) -> SparkContext:
    """Settings given to spark-submit or in spark-defaults.conf win over ours."""
    if SparkContext._gateway is None:
        SparkContext._ensure_initialized(gateway=_launch_jvm(master))
    conf = SparkConf()
    submitted = conf.get("spark.master", SUBMIT_DEFAULT_MASTER)
    if master is None or (is_submitted() and submitted != SUBMIT_DEFAULT_MASTER):
        master = submitted
    settings = dict(DEFAULTS)
    if is_on_this_host(master):
        settings |= {"spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1"}
    if is_local(master):
        settings["spark.python.daemon.module"] = "qe_spark.spark.daemon"
        # Over TCP, every task waits 40 ms for a delayed acknowledgement. A socket's path must be short.
        settings["spark.python.unix.domain.socket.enabled"] = "true"
        settings["spark.python.unix.domain.socket.dir"] = "/tmp"
        package_parent = str(Path(__file__).parents[2])
        settings["spark.executorEnv.PYTHONPATH"] = os.pathsep.join([*filter(None, sys.path), package_parent])
    for key, value in settings.items():
        conf.setIfMissing(key, value)
    try:
        context = SparkContext(_with_retries(master), f"qe-spark {name}", conf=conf)
    except Exception as error:
        raise QeError(f"Spark did not start on {master}: {java_message(error)}") from error
    if is_local(master) or "PYSPARK_PYTHON" not in os.environ:
        context.pythonExec = sys.executable
    return context


def is_submitted() -> bool:
    return "PYSPARK_GATEWAY_PORT" in os.environ


def java_message(error: Exception) -> str:
    """A JVM exception without its stack."""
    thrown = getattr(error, "java_exception", None)
    return str(thrown.getMessage() if thrown else error).split("\n\tat ")[0].strip()


def _with_retries(master: str) -> str:
    """Local Spark gives up at the first killed worker, unless the master's name says otherwise."""
    threads = re.fullmatch(r"local(?:\[(\d+|\*)\])?", master)
    return f"local[{threads[1] or 1},{ATTEMPTS}]" if threads else master


def _launch_jvm(master: str | None) -> object:
    if is_submitted():
        return launch_gateway()
    home = os.environ.get("JAVA_HOME")
    if not shutil.which(f"{home}/bin/java" if home else "java"):
        place = f"in JAVA_HOME ({home})" if home else "on the PATH"
        raise QeError(f"Spark needs Java, and there is none {place}. {JAVA_ADVICE}")
    defaults = {
        "SPARK_DRIVER_MEMORY": f"{max(2, (os.cpu_count() or 1) // 2)}g",
        "SPARK_SUBMIT_OPTS": JVM_OPTIONS,
    }
    if master is None or is_on_this_host(master):
        defaults["SPARK_LOCAL_IP"] = "127.0.0.1"
    log_path = os.environ.get("QE_SPARK_LOG")
    with (
        # Only for this JVM, and not for other programs that the caller starts later.
        patch.dict(os.environ, defaults | dict(os.environ)),
        Path(log_path).open("w+") if log_path else tempfile.TemporaryFile("w+") as log,
    ):
        try:
            return launch_gateway(popen_kwargs={"stdout": log, "stderr": log})
        except PySparkRuntimeError as error:
            log.seek(0)
            raise QeError(f"Spark's JVM did not start:\n{log.read(1000).strip()}\n{JAVA_ADVICE}") from error
