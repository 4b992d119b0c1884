import numpy as np
import pyarrow.compute as pc
import pyarrow.json
import pytest
import torch

import qe_spark
from qe_spark.config import PAPER_NETWORKS, Choices, make_config
from qe_spark.evaluation.metrics import mcc
from qe_spark.evaluation.tally import Tally
from qe_spark.features.blocks import Features
from qe_spark.features.extractor import input_columns
from qe_spark.labels import labelled
from qe_spark.models.architectures import build_network
from qe_spark.models.dropout import Dropout
from qe_spark.models.network import Inputs
from qe_spark.pipelines.job import JobOptions, start_job
from qe_spark.pipelines.train import Training, prepare_features
from qe_spark.training.assembly import assemble
from qe_spark.training.loop import fit
from qe_spark.training.ranks import Ranks

LANGUAGES = {"source_lang": "qaa", "target_lang": "en"}


def network(architecture, words, gaps, **settings):
    """`words` and `gaps` count the padding flag, as the paper's F and G do."""
    columns = {"x.words": [""] * (words - 1), "x.gaps": [""] * (gaps - 1)}
    return build_network(
        make_config(**LANGUAGES, architecture=architecture, recipe="paper", **settings), columns
    )


def size(module):
    return sum(parameter.numel() for parameter in module.parameters())


@pytest.mark.parametrize("context", [0, 1, 3])
def test_sizes_follow_the_papers_formulas(context):
    F = M = 172
    G = N = 41
    C, H = context, (2 * context + 1) * (M + N)
    isolated = F * M + G * N + 2 * M + 2 * N + 2
    assert size(network("independent", F, G)) == isolated
    # The paper's 4P + 4CP leaves out the flags that its text describes, one for each prediction.
    P = Q = 4 * (2 * C + 1)
    revisions = 4 * P + 4 * Q + 4 * C * P + 4 * C * Q + 2 + 2 * (2 * C + 1) * (P + Q)
    for cascade in ("cascade", "cascade-joint"):
        assert size(network(cascade, F, G, context=C)) == isolated + revisions
    single = 2 * M * C * H + 2 * N * C * H + M * H + N * H + F * M + G * N + 3 * H + M + N + 2
    assert size(network("single", F, G, context=C)) == single


def test_sizes_are_those_of_table_8():
    assert size(network("independent", 51, 41)) == 4_468
    assert [size(network("independent", words, 41)) for words in (172, 194)] == [31_693, 39_789]


@pytest.mark.parametrize("architecture", PAPER_NETWORKS)
@pytest.mark.parametrize("context_of", ["both", "words", "gaps"])
def test_a_prediction_sees_its_window_and_no_other_segment(architecture, context_of):
    torch.manual_seed(0)
    model = network(architecture, 30, 30, context=2, context_of=context_of).eval()
    blocks = {name: np.random.default_rng(0).random((12, 29), np.float32) for name in ("x.words", "x.gaps")}

    def predict(blocks):
        logits = model(Inputs(Features(np.array([6, 4]), np.array([1, 1]), blocks), torch.device("cpu")))
        return torch.stack(list(logits.values()), dim=1)

    for level in ("words", "gaps"):
        changed = blocks[f"x.{level}"].copy()
        changed[5] += 1
        moved = (predict(blocks | {f"x.{level}": changed}) != predict(blocks)).any(dim=1)
        has_context = architecture != "independent" and context_of in ("both", level)
        assert moved.nonzero().flatten().tolist() == ([3, 4, 5, 6] if has_context else [5])


def test_dropout_drops_its_share_and_keeps_the_mean():
    torch.manual_seed(0)
    values = Dropout(0.2)(torch.ones(301, 333))
    assert [float((values == 0).float().mean()), float(values.mean())] == pytest.approx([0.2, 1], abs=0.01)


@pytest.fixture(scope="module")
def trained(toy_data, tracking_uri, tmp_path_factory):
    """Train any of the papers' systems on one set of features, and score the test set."""
    base = LANGUAGES | {
        "architecture": "single",
        "folds": 2,
        "epochs": 4,
        "learning_rate": 0.01,
        "phrase_length": 3,
    }
    test = pyarrow.json.read_json(toy_data / "test.jsonl")
    truth = labelled(test, "qaa", "en", False, "ter", use_given=False, with_source=False)
    with start_job("features", JobOptions(master="none")) as job:
        training = Training(str(toy_data / "train.jsonl"), str(toy_data / "dev.jsonl"))
        _, prepared = prepare_features(job, training, Choices(None, base), ["bow", "doc2vec"])

        def train(**settings):
            config, folder = make_config(**base | {"hidden": 24} | settings), tmp_path_factory.mktemp("model")
            columns = input_columns(config, prepared.columns)
            fitted = fit(Ranks(), config, columns, prepared.moments, prepared.train, prepared.dev)
            assemble(folder, prepared, config, columns, fitted.weights)
            model = qe_spark.load(folder)
            counts = Tally.of(model.score(test), truth).counts
            return model, {level: float(mcc(counts[level].sum(axis=0))) for level in model.manifest.levels}

        yield train


@pytest.mark.parametrize("architecture", PAPER_NETWORKS)
def test_each_network_learns_words_and_gaps(trained, architecture):
    model, scores = trained(architecture=architecture)
    assert scores["words"] > 0.5 and scores["gaps"] > 0.2
    assert [row["status"] for row in model.score(["", "dalor"], ["teacher", ""])] == ["ok", "ok"]


@pytest.mark.parametrize(
    ("settings", "groups", "levels"),
    [
        (
            {"features": "sbi", "similarities": ["bow", "doc2vec"]},
            {"sbi", "bow", "doc2vec"},
            {"words", "gaps"},
        ),
        ({"features": "baseline", "without": ["lexical"]}, {"baseline", "fluency"}, {"words"}),
    ],
)
def test_feature_sets(trained, settings, groups, levels):
    model, scores = trained(architecture="independent", **settings)
    assert {block.partition(".")[0] for block in model.manifest.columns} == groups
    assert set(scores) == levels and scores["words"] > 0.4


@pytest.mark.parametrize("architecture", ["bow", "doc2vec"])
def test_similarity_models_leave_stop_words_unseen_words_and_gaps_alone(trained, architecture):
    model, scores = trained(architecture=architecture)
    assert model.manifest.threshold_metric == "kneedle" and list(scores) == ["words"]
    apt, inapt = (model.score(source, "teacher")["words"][0]["p_bad"] for source in ("dalor", "mirek"))
    assert apt < inapt
    assert all(threshold > 0 for threshold in model.manifest.thresholds["words"].values())
    row = model.score("dalor vesu karta", "the zeppelin teacher", threshold=0)
    assert [word["bad"] for word in row["words"]] == [False, False, True] and row["gaps"] is None
    assert pc.all(pc.is_finite(model.held_out()["hter"])).as_py()
