import json
import os
from pathlib import Path

import pytest
from hypothesis import settings

# Torch's threads spin while Spark has the other cores.
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

TOY_SETTINGS = {"source_lang": "qaa", "target_lang": "en", "folds": 3, "epochs": 6}


@pytest.fixture(scope="session")
def shared():
    """The folder of public data beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("needs the public data in ../shared")
    return folder


@pytest.fixture(scope="session", autouse=True)
def tracking_uri(tmp_path_factory):
    """One MLflow store for all tests and the processes that they start."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MLFLOW_TRACKING_URI", uri := f"sqlite:///{tmp_path_factory.mktemp('mlflow')}/mlflow.db")
        yield uri


@pytest.fixture(scope="session")
def spark_runner():
    from qe_spark.spark.runner import spark_runner

    with spark_runner("tests", "local[2]") as runner:
        assert runner.context  # Waits for the JVM, so that jobs find it and start no other.
        yield runner


@pytest.fixture(scope="session")
def toy_data(tmp_path_factory):
    """A folder with train.jsonl, dev.jsonl and test.jsonl of synthetic post-edits."""
    from qe_spark.synthetic import synthetic_post_edits

    folder = tmp_path_factory.mktemp("toy")
    for seed, (split, rows) in enumerate({"train": 800, "dev": 200, "test": 200}.items()):
        lines = (json.dumps(row) + "\n" for row in synthetic_post_edits(rows, seed).to_pylist())
        (folder / f"{split}.jsonl").write_text("".join(lines))
    return folder


@pytest.fixture(scope="session")
def train_toy(toy_data, tmp_path_factory):
    """Train on the toy data with these settings, without Spark, and return the model's folder."""
    from qe_spark.config import Choices
    from qe_spark.pipelines.job import JobOptions
    from qe_spark.pipelines.train import Training, train

    def train_with(name=None, **settings):
        folder = tmp_path_factory.mktemp("trained") / "model"
        training = Training(str(toy_data / "train.jsonl"), str(toy_data / "dev.jsonl"), str(folder), name)
        train(training, Choices(None, TOY_SETTINGS | settings), JobOptions(master="none"))
        return folder

    return train_with


@pytest.fixture(scope="session")
def toy_model(train_toy):
    return train_toy()


@pytest.fixture(scope="session")
def toy_features(toy_data, tracking_uri):
    """The config and the prepared features of the default model on the toy data."""
    from qe_spark.config import Choices
    from qe_spark.pipelines.job import JobOptions, start_job
    from qe_spark.pipelines.train import Training, prepare_features

    with start_job("features", JobOptions(master="none")) as job:
        training = Training(str(toy_data / "train.jsonl"), str(toy_data / "dev.jsonl"))
        yield prepare_features(job, training, Choices(None, TOY_SETTINGS))
