import json
import os
import signal
import site
import subprocess
import sys
import time
import urllib.request
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pytest

from qe_spark.estimator import Estimator
from qe_spark.synthetic import synthetic_post_edits
from qe_spark.tracking.pyfunc import MARK_FIELDS, packaged

GOOD = synthetic_post_edits(3, seed=9).select(["source", "mt"]).to_pylist()
ODD = [{"source": "a", "mt": None}, {"source": "a", "mt": "a " * 2001}, {"source": "a", "mt": ""}]


@pytest.fixture(scope="module")
def package(toy_model):
    with packaged(toy_model) as folder:
        yield folder


def assert_scored_as_in_python(results, rows, toy_model, **options):
    expected = Estimator(toy_model).score(rows, **options).to_pylist()
    for result, wanted in zip(results, expected, strict=True):
        assert result["status"] == wanted["status"]
        assert result["hter"] == pytest.approx(wanted["hter"], abs=1e-5)
        for level in MARK_FIELDS:
            assert result[level] == [pytest.approx(mark, abs=1e-5) for mark in wanted[level] or []]


def test_the_package_has_no_pickle_and_needs_no_qe_spark_from_pypi(package):
    assert not [file for file in package.rglob("*") if file.suffix in (".pkl", ".pyc", ".nbc", ".pt")]
    names = {line.partition("==")[0] for line in (package / "requirements.txt").read_text().split()}
    assert {"mlflow", "numba", "torch"} <= names
    assert not names & {"qe-spark", "pyspark", "pytest"}


@pytest.mark.parametrize("params", [{}, {"tokenized": True}, {"threshold": "0.01"}, {"threshold": "f1-bad"}])
def test_load_model(package, toy_model, params):
    import mlflow.pyfunc

    scored = mlflow.pyfunc.load_model(str(package)).predict(pd.DataFrame(GOOD + ODD), params)
    assert_scored_as_in_python(scored.to_dict("records"), GOOD + ODD, toy_model, **params)


def test_the_carried_code_is_used_only_where_none_is_installed(package, tmp_path):
    script = (
        f"import mlflow; mlflow.pyfunc.load_model('{package}'); import qe_spark; print(qe_spark.__file__)"
    )
    # -S skips the .pth files through which a checkout is installed.
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(site.getsitepackages())}
    used = subprocess.check_output([sys.executable, "-SBc", script], env=environment, cwd=tmp_path, text=True)
    assert Path(used.strip()).is_relative_to(package)


def test_spark_udf(package, toy_model, spark_runner):
    import mlflow.pyfunc

    spark = spark_runner.session
    frame = spark.createDataFrame(GOOD + ODD, "source string, mt string").coalesce(1)
    nested = mlflow.pyfunc.spark_udf(spark, str(package))
    rows = frame.select(nested("source", "mt").alias("qe")).collect()
    assert_scored_as_in_python([row.qe.asDict(recursive=True) for row in rows], GOOD + ODD, toy_model)

    lists = "status string, words_p_bad array<float>, words_text array<string>"
    flat = mlflow.pyfunc.spark_udf(spark, str(package), lists, params={"flat": True})
    for row, wanted in zip(frame.select(flat("source", "mt").alias("qe")).collect(), rows, strict=True):
        assert row.qe.words_text == [word.text for word in wanted.qe.words]
        assert row.qe.words_p_bad == pytest.approx([word.p_bad for word in wanted.qe.words], abs=1e-5)


@pytest.fixture
def server(package, free_port, tmp_path):
    programs = Path(sys.executable).parent
    command = [
        programs / "mlflow",
        "models",
        "serve",
        "-m",
        package,
        "--env-manager=local",
        f"--port={free_port}",
    ]
    environment = os.environ | {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}
    with subprocess.Popen(command, env=environment, cwd=tmp_path, start_new_session=True) as process:
        try:
            while process.poll() is None:
                with suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{free_port}/ping"):
                    break
                time.sleep(0.2)
            yield f"http://127.0.0.1:{free_port}/invocations"
        finally:
            os.killpg(process.pid, signal.SIGTERM)


def test_models_serve(server, toy_model):
    def post(body):
        request = urllib.request.Request(
            server, json.dumps(body).encode(), {"Content-Type": "application/json"}
        )
        with urllib.request.urlopen(request) as answer:
            return json.load(answer, parse_constant=pytest.fail)["predictions"]

    for rows in (GOOD + ODD, ODD[:1]):
        assert_scored_as_in_python(post({"dataframe_records": rows}), rows, toy_model)
    params = {"threshold": "0.01"}
    assert_scored_as_in_python(post({"inputs": GOOD, "params": params}), GOOD, toy_model, **params)
