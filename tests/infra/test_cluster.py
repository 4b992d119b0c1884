"""Every job through spark-submit, on a real standalone cluster with an MLflow server and an S3 store."""

import json
import os
import socket
import subprocess
import sys
import urllib.request
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import psutil
import pyarrow.json
import pyarrow.parquet as pq
import pytest
from mlflow import MlflowClient
from moto.server import ThreadedMotoServer
from pyarrow.fs import S3FileSystem

from qe_spark.cli import main
from qe_spark.estimator import Estimator
from tests.pipelines.scores import assert_same_scores, wait_until, write_segments
from tests.spark.listening import is_loopback, listening

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")

ROOT = Path(__file__).parents[2]
LANGUAGES = ["--source-lang", "qaa", "--target-lang", "en"]
QUICK_START = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
# The driver's working directory. To an executor, the same name means another folder.
DRIVER_ONLY = "/proc/self/cwd"


@dataclass
class Cluster:
    folder: Path
    environment: dict
    s3: S3FileSystem

    def start(self, script, *arguments):
        submit = [Path(sys.executable).with_name("spark-submit"), "--executor-memory", "512m"]
        submit += [
            "--driver-java-options",
            QUICK_START,
            "--conf",
            f"spark.executor.extraJavaOptions={QUICK_START}",
        ]
        submit += ["--master", self.environment["SPARK_MASTER_URL"], ROOT / script, *arguments]
        with (self.folder / "job.log").open("w") as log:
            return subprocess.Popen(submit, cwd=self.folder, env=self.environment, stdout=log, stderr=log)

    def finish(self, job):
        try:
            job.wait(600)
        finally:
            job.kill()
        log = (self.folder / "job.log").read_text()
        assert job.returncode == 0, log[-6000:]
        return log

    def submit(self, script, *arguments):
        return self.finish(self.start(script, *arguments))

    def processes(self, name):
        services = (
            psutil.Process(int(file.read_text().split()[0])) for file in self.folder.glob(f"state/{name}.pid")
        )
        return [process for service in services for process in (service, *service.children(recursive=True))]


def free_ports(count):
    with ExitStack() as stack:
        return [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)
        ]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    spark_port, mlflow_port, s3_port = free_ports(3)
    endpoint = f"http://127.0.0.1:{s3_port}"
    environment = os.environ | {
        "PYTHON": sys.executable,
        "PYSPARK_PYTHON": sys.executable,
        "SPARK_DAEMON_JAVA_OPTS": QUICK_START,
        "CLUSTER_DIR": str(folder / "state"),
        "SPARK_PORT": str(spark_port),
        "MLFLOW_PORT": str(mlflow_port),
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    script = ROOT / "infra/cluster.sh"
    with ExitStack() as stack:
        stack.enter_context(pytest.MonkeyPatch.context()).setenv("AWS_EC2_METADATA_DISABLED", "true")
        store = ThreadedMotoServer("127.0.0.1", s3_port, verbose=False)
        store.start()
        stack.callback(store.stop)
        urllib.request.urlopen(urllib.request.Request(f"{endpoint}/corpora", method="PUT")).close()
        s3 = S3FileSystem(
            access_key="test", secret_key="test", region="us-east-1", endpoint_override=endpoint
        )

        stack.callback(subprocess.run, [script, "stop"], env=environment, check=True)
        exports = subprocess.run(
            [script, "start"], env=environment, check=True, stdout=subprocess.PIPE, text=True
        )
        environment |= dict(word.split("=") for word in exports.stdout.split() if word != "export")
        started = Cluster(folder, environment, s3)
        services = started.processes("*")
        yield started
    _, alive = psutil.wait_procs(services, 10)
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in alive)


@pytest.fixture(scope="module")
def table(cluster, toy_data):
    cluster.submit("jobs/table.py", toy_data / "test.jsonl", *LANGUAGES, "--output", cluster.folder / "table")
    return f"{DRIVER_ONLY}/table"


def test_the_services_listen_on_loopback_only(cluster):
    addresses = listening(cluster.processes("*"))
    assert len(addresses) >= 4 and all(map(is_loopback, addresses))


def test_features_from_and_to_an_object_store(cluster, table, toy_data, tmp_path):
    with cluster.s3.open_output_stream("corpora/in.jsonl") as stream:
        stream.write((toy_data / "dev.jsonl").read_bytes())
    options = ["--table", table, "--join", "shuffle", "--output", "s3://corpora/out.parquet"]
    cluster.submit("jobs/features.py", "s3://corpora/in.jsonl", *options)

    options = ["--table", str(cluster.folder / "table"), "--output", str(tmp_path / "out.parquet")]
    assert main(["features", str(toy_data / "dev.jsonl"), *options]) == 0
    found = pq.read_table("corpora/out.parquet", filesystem=cluster.s3)
    assert len(found) == 200 and found.equals(pq.read_table(tmp_path / "out.parquet"))


def test_two_ranks_train_and_scoring_survives_a_killed_executor(cluster, table, toy_data):
    pytest.importorskip("horovod", reason="needs Horovod: make install")
    folder = cluster.folder
    (folder / "config.json").write_text(json.dumps({"folds": 2, "epochs": 4}))
    data = [toy_data / "train.jsonl", "--dev", toy_data / "dev.jsonl", "--table", table, *LANGUAGES]
    options = ["--workers", "2", "--config", "config.json", "--name", "toy", "--output", folder / "model"]
    cluster.submit("jobs/train.py", *data, *options)
    client = MlflowClient(*[cluster.environment["MLFLOW_TRACKING_URI"]] * 2)
    run = client.get_run(client.get_model_version_by_alias("toy", "champion").run_id)
    assert len(client.get_metric_history(run.info.run_id, "dev_loss")) == 4
    assert run.data.metrics["dev.words.mcc"] > 0.3 and run.data.params["master"].startswith("spark://")

    segments, output = write_segments(folder / "in.jsonl", 100_000), folder / "scored.parquet"
    job = cluster.start("jobs/score.py", segments, "--model", "models:/toy@champion", "--output", output)
    wait_until(lambda: any(folder.glob(".scored.parquet.parts/rows-*")), job)
    for worker in ("worker-1", "worker-2"):
        next(process for process in cluster.processes(worker)[1:] if process.name() == "java").kill()
    assert "Lost executor" in cluster.finish(job)
    scored = pq.read_table(output)
    assert scored["id"].to_pylist() == list(range(100_000))
    expected = Estimator(folder / "model").score(pyarrow.json.read_json(segments)[:1000])
    assert_same_scores(scored[:1000], expected)


def test_executors_need_nothing_from_the_drivers_disk(cluster, toy_model):
    (cluster.folder / "private").symlink_to(toy_model)
    log = cluster.submit("tests/infra/on_executors.py", f"{DRIVER_ONLY}/private", DRIVER_ONLY)
    seen = json.loads(next(line for line in log.splitlines() if line.startswith("{")))
    assert seen["hter"] == pytest.approx(
        Estimator(toy_model).score("Dalor.", "The teacher.")["hter"], abs=1e-4
    )
    assert Path(seen["code"]).is_relative_to(cluster.folder / "state")
    assert seen["compiled_again"] == 0
    assert "Give --work-dir a folder on a shared file system" in seen["refusal"]
    assert "Spark has 2" in seen["too_many"]
