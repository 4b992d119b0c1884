import subprocess
import sys

import pytest

from qe_spark.errors import ModelError
from qe_spark.estimator import Estimator
from qe_spark.tracking.registry import check_name, crown, resolve_model
from qe_spark.tracking.runs import start_run


def test_only_the_first_version_becomes_the_champion(toy_model):
    with start_run("train") as first:
        assert first.log_model(toy_model, "twice") == "models:/twice/1"
    with start_run("train") as second:
        assert second.log_model(toy_model, "twice") == "models:/twice/2"
    assert resolve_model("models:/twice@champion").uri == "models:/twice/1"
    assert resolve_model("models:/twice/latest").uri == "models:/twice/2"
    by_run = resolve_model(f"runs:/{second.id}/model")
    assert by_run.folder == resolve_model("models:/twice/2").folder
    assert resolve_model(str(by_run.folder.parents[1])).folder == by_run.folder
    assert Estimator(by_run.folder).warm().manifest.digest == Estimator(toy_model).manifest.digest

    crown("twice", "2", replacing="1")
    with pytest.raises(ModelError, match="changed during the comparison"):
        crown("twice", "1", replacing="1")
    assert resolve_model("models:/twice@champion").version == "2"


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("models:/nobody@champion", "no such model"),
        ("models:/nobody/3", "no such model"),
        ("runs:/0123/model", "no such model"),
        ("models:/nobody", "expected models:/NAME@ALIAS"),
        ("no/such/folder", "no such folder"),
    ],
)
def test_a_missing_model_is_named(model, message):
    with pytest.raises(ModelError, match=f"{model}: {message}"):
        resolve_model(model)


@pytest.mark.parametrize("name", ["a/b", "a@b", "a b", ""])
def test_a_name_must_fit_in_a_uri(name):
    with pytest.raises(ModelError, match="cannot name a model"):
        check_name(name)


def test_a_folder_needs_no_mlflow(tmp_path):
    script = "from qe_spark.tracking.registry import *; resolve_model('.'); import sys; print(*sys.modules)"
    assert b"mlflow" not in subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path).split()
