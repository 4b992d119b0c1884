import shutil
from functools import partial

import numpy as np
import pyarrow as pa
import pytest
import torch
from safetensors.torch import load_file

import qe_spark
from qe_spark.config import Choices
from qe_spark.encoder import transformer
from qe_spark.errors import InputError
from qe_spark.features.blocks import LEVELS, Features
from qe_spark.features.extractor import input_columns
from qe_spark.pipelines.job import JobOptions, start_job
from qe_spark.pipelines.train import Training, fit_model, prepare_features
from qe_spark.synthetic import synthetic_post_edits
from qe_spark.training.loop import Optimiser, initial_network
from qe_spark.training.ranks import Ranks
from qe_spark.training.shards import Stream

TEST = synthetic_post_edits(100, 9)


@pytest.fixture(scope="module")
def frozen_model(train_toy, encoder_settings, tmp_path_factory):
    """Trained from a copy of the encoder, which is then deleted."""
    copy = shutil.copytree(encoder_settings["encoder"], tmp_path_factory.mktemp("copy") / "encoder")
    model = train_toy(**encoder_settings | {"encoder": str(copy), "epochs": 3})
    shutil.rmtree(copy)
    return qe_spark.load(model)


@pytest.fixture(scope="module")
def tuning(toy_data, encoder_settings):
    settings = {"source_lang": "qaa", "target_lang": "en", "tuned_layers": 1, "epochs": 1, **encoder_settings}
    with start_job("train", JobOptions(master="none")) as job:
        yield job, *prepare_features(job, Training(str(toy_data / "dev.jsonl")), Choices(None, settings))


def probabilities(rows):
    return np.array([mark["p_bad"] for row in rows for level in LEVELS for mark in row[level]])


def test_the_model_carries_its_encoder_and_has_learnt_all_four_outputs(frozen_model):
    assert frozen_model.manifest.levels == LEVELS
    assert not [name for name in frozen_model.manifest.checksums if name.endswith((".bin", ".pt", ".pkl"))]
    mt, corrected = (
        frozen_model.score(pa.table({"source": TEST["source"], "mt": TEST[name]}))["hter"].to_numpy()
        for name in ("mt", "post_edit")
    )
    assert mt.mean() > 1.5 * corrected.mean()


def test_scores_do_not_depend_on_the_other_rows(frozen_model):
    sources, mts = (TEST[name].to_pylist()[:12] + ["", "a", ""] for name in ("source", "mt"))
    mts[-3] = "b"
    alone = probabilities(map(frozen_model.score, sources, mts))
    np.testing.assert_allclose(probabilities(frozen_model.score(sources, mts)), alone, atol=1e-4)


def test_the_end_of_a_long_segment_reaches_the_encoder(frozen_model):
    source, mt = (" ".join(TEST[name].to_pylist()[:40]) for name in ("source", "mt"))
    tokens = frozen_model.screen(pa.table({"source": [source] * 2, "mt": [f"{mt} a b", f"{mt} b a"]}), False)
    extractor = frozen_model._extractor
    features = extractor(tokens.source, tokens.mt, frozen_model.indexes(tokens.source, tokens.mt, {}))
    first, second = np.split(features.blocks["states.words"][:, :32], 2)
    assert len(first) > 300 and np.array_equal(first[:100], second[:100])
    assert not np.array_equal(first[-3], second[-3])


def test_fine_tuning_moves_and_saves_only_the_top_layer(tuning, tmp_path):
    job, config, prepared = tuning
    with job.run.nested("tuned") as run:
        _, metrics = fit_model(job, run, prepared, config, tmp_path)
    tuned = load_file(tmp_path / "weights.safetensors")
    pretrained = load_file(tmp_path / "evidence/encoder/model.safetensors")
    assert {name.split(".")[1] for name in tuned if name.startswith("tuned.")} == {"0"}
    change = tuned["tuned.0.output.dense.weight"] - pretrained["encoder.layer.1.output.dense.weight"]
    assert 0 < change.abs().max() < 0.01
    assert metrics["words"]["mcc"] > 0.15
    assert np.isfinite(probabilities(qe_spark.load(tmp_path).score(["a b", ""], ["c d", ""]))).all()


def gradient(config, prepared, batch, ranks=None):
    """Of the first step of fine-tuning, without dropout, for the encoder's top layer."""
    columns = input_columns(config, prepared.columns)
    network = initial_network(config, columns, prepared.moments, prepared.whole).eval()
    Optimiser(network, 1, config, ranks or Ranks()).step(batch)
    return torch.cat([parameter.grad.flatten() for parameter in network.tuned.parameters()])


def first_batch(prepared, rank=0, ranks=1):
    return next(Stream(prepared.train, 8, rank, ranks).batches([1]))


def test_accumulated_gradients_are_those_of_the_whole_batch(tuning):
    _, config, prepared = tuning
    whole = gradient(config, prepared, first_batch(prepared))
    parts = gradient(config.model_copy(update={"accumulate": 3}), prepared, first_batch(prepared))
    assert (whole - parts).norm() < 1e-3 * whole.norm()


def test_mixed_precision_gives_nearly_the_same_gradient(tuning, monkeypatch):
    _, config, prepared = tuning
    exact = gradient(config.model_copy(update={"reduced_precision": False}), prepared, first_batch(prepared))
    monkeypatch.setattr(transformer, "trains_in_bfloat16", lambda device: True)
    mixed = gradient(config, prepared, first_batch(prepared))
    assert not torch.equal(mixed, exact) and torch.cosine_similarity(mixed, exact, dim=0) > 0.9


def test_two_ranks_fine_tune_like_one_process(tuning, spark_runner):
    pytest.importorskip("horovod", reason="needs Horovod: make install")
    from qe_spark.spark.horovod import run_ranks

    _, config, prepared = tuning
    batches = [first_batch(prepared, rank, 2) for rank in range(2)]
    columns = input_columns(config, prepared.columns)
    build = partial(initial_network, config, columns, prepared.moments, prepared.whole)

    def on_rank(ranks):
        network = build().eval()
        Optimiser(network, 1, config, ranks).step(batches[ranks.rank])
        return torch.cat([parameter.grad.flatten() for parameter in network.tuned.parameters()])

    alone = gradient(config, prepared, Features.join(batches))
    assert (run_ranks(spark_runner, on_rank, 2) - alone).norm() < 1e-3 * alone.norm()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"tuned_layers": 2}, "tuned_layers: .*needs --architecture encoder"),
        ({"architecture": "encoder", "tuned_layers": 10}, "tuned_layers: .*keeps only 9"),
    ],
)
def test_settings_that_would_do_nothing_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        Choices(None, settings)
