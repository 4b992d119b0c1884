import json
import os
import socket
import subprocess
import sys
import urllib.request
from pathlib import Path

import pytest

from qe_spark.errors import QeError
from qe_spark.tracking import store
from qe_spark.tracking.runs import start_run
from qe_spark.tracking.store import TrackingError, connect, store_uri


def test_a_run_holds_what_was_logged():
    with start_run("job") as run:
        run.log_params({"network": {"width": 8}, "odd, isn't it": 1})
        run.log_data("train", "s3://key:secret@bucket/train", "ab" * 32, 7)
        for epoch in range(2):
            run.log_metrics({"dev": {"loss": 1 - epoch, "unknown": None}}, step=epoch)
        run.log_dict({"mcc": 0.3}, "thresholds")
        with run.nested("restart") as nested:
            nested.log_metrics({"loss": 2})
    client = connect()
    logged = client.get_run(run.id)
    assert (logged.info.status, logged.data.metrics) == ("FINISHED", {"dev.loss": 0})
    assert logged.data.params == {
        "network.width": "8",
        "odd_ isn_t it": "1",
        "train.location": "s3://bucket/train",
        "train.digest": "ab" * 32,
        "train.rows": "7",
    }
    assert [point.value for point in client.get_metric_history(run.id, "dev.loss")] == [1, 0]
    assert logged.inputs.dataset_inputs[0].dataset.name == "train"
    assert [file.path for file in client.list_artifacts(run.id)] == ["thresholds.json"]
    assert client.get_run(nested.id).data.tags["mlflow.parentRunId"] == run.id


@pytest.mark.parametrize(("error", "status"), [(QeError, "FAILED"), (KeyboardInterrupt, "KILLED")])
def test_a_job_that_stops_marks_its_run(error, status):
    with pytest.raises(error), start_run("job") as run:
        raise error
    assert connect().get_run(run.id).info.status == status


def test_the_store_is_the_named_one_then_the_environments_then_a_local_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "sqlite:////from/environment.db")
    assert store_uri("sqlite:////named.db") == "sqlite:////named.db"
    assert store_uri() == "sqlite:////from/environment.db"
    monkeypatch.delenv("MLFLOW_TRACKING_URI")
    assert store_uri() == f"sqlite:///{tmp_path}/mlflow.db"


def test_telemetry_is_off():
    from mlflow.telemetry.utils import is_telemetry_disabled

    assert os.environ["MLFLOW_DISABLE_TELEMETRY"] == "true" and is_telemetry_disabled()


@pytest.mark.parametrize("listening", [False, True], ids=["refusing", "silent"])
def test_a_dead_server_stops_the_job_before_it_starts(monkeypatch, listening):
    monkeypatch.setattr(store, "PROBE_SECONDS", 0.2)
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        if listening:
            server.listen()
        address = f"127.0.0.1:{server.getsockname()[1]}"
        with (
            pytest.raises(TrackingError, match=address) as raised,
            start_run("job", f"http://me:secret@{address}"),
        ):
            pytest.fail("the job started")
    assert "secret" not in str(raised.value)


def test_a_store_that_cannot_be_opened_is_named(tmp_path):
    with (
        pytest.raises(TrackingError, match="unable to open database"),
        start_run("job", f"sqlite:///{tmp_path}"),
    ):
        pytest.fail("the job started")


def block_artifacts(run):
    """Put a file where the run's artifacts should go."""
    folder = Path(connect().get_run(run.id).info.artifact_uri.removeprefix("file://")).parent
    folder.parent.mkdir(exist_ok=True)
    folder.write_text("")


def test_a_later_failure_lets_the_job_finish():
    with pytest.raises(TrackingError, match="results are complete"), start_run("job") as run:
        block_artifacts(run)
        run.log_dict({}, "early")
        finished = True
    assert finished and connect().get_run(run.id).info.status == "FAILED"


def test_a_model_that_mlflow_cannot_take_is_kept(toy_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(TrackingError, match="The model is saved in") as raised, start_run("train") as run:
        block_artifacts(run)
        run.log_model(toy_model, "unlucky")
    kept = tmp_path / f"model-{run.id}"
    assert str(kept) in str(raised.value)
    assert {file.name for file in kept.rglob("*")} == {file.name for file in toy_model.rglob("*")}


def test_the_ui_serves_the_store_until_it_is_stopped(free_port):
    with start_run("seen in the ui") as run:
        pass
    command = [sys.executable, "-m", "qe_spark", "ui", "--port", str(free_port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as ui:
        try:
            address = f"http://127.0.0.1:{free_port}"
            assert address in ui.stdout.readline()
            with urllib.request.urlopen(f"{address}/api/2.0/mlflow/runs/get?run_id={run.id}") as answer:
                assert json.load(answer)["run"]["info"]["run_name"] == "seen in the ui"
            with start_run("through the server", address) as remote:
                remote.log_metrics({"loss": 1})
        finally:
            ui.terminate()
    assert ui.returncode == 0
    assert connect().get_run(remote.id).data.metrics == {"loss": 1}
    with socket.socket() as probe:
        assert probe.connect_ex(("127.0.0.1", free_port)) != 0
