import json

import numpy as np
import pytest

import qe_spark
from qe_spark.cli import main
from qe_spark.estimator import Estimator
from qe_spark.synthetic import synthetic_post_edits
from qe_spark.training import loop

TEST = synthetic_post_edits(200, 21)


@pytest.fixture
def train(toy_data, tmp_path):
    """On 40 true segments. The unlabelled file has them too, and 600 others, and a broken row."""
    labelled = (toy_data / "test.jsonl").read_text().splitlines(keepends=True)[:40]
    (tmp_path / "few.jsonl").write_text("".join(labelled))
    rows = synthetic_post_edits(600, 20).select(["source", "mt"]).to_pylist()
    (tmp_path / "mt.jsonl").write_text("".join([*labelled, *(json.dumps(r) + "\n" for r in rows), "{\n"]))
    options = ["--source-lang", "qaa", "--target-lang", "en", "--master", "none", "--epochs", "4"]
    return lambda name, *more: main(
        ["train", str(tmp_path / "few.jsonl"), "--output", str(tmp_path / name), *options, *map(str, more)]
    )


def p_bad(model):
    return np.array(
        [w["p_bad"] for row in qe_spark.load(model).score(TEST)["words"].to_pylist() for w in row]
    )


def test_the_student_nears_its_teacher_whose_scores_outlive_a_failure(
    train, toy_model, tmp_path, monkeypatch, capsys
):
    teaching = ["--teacher", toy_model, "--unlabeled", tmp_path / "mt.jsonl"]
    with monkeypatch.context() as patch:
        patch.setattr(loop, "_mean_loss", lambda *_: float("nan"))
        assert train("student", *teaching) == 1
    with monkeypatch.context() as patch:
        patch.delattr(Estimator, "score_table")
        assert train("student", *teaching) == 0
    assert not list(tmp_path.glob(".student*"))
    assert 600 < qe_spark.load(tmp_path / "student").manifest.training_segments <= 640

    assert train("alone") == 0
    teacher = p_bad(toy_model)
    student, alone = (np.abs(p_bad(tmp_path / name) - teacher).mean() for name in ("student", "alone"))
    assert student < 0.8 * alone


def test_an_unfit_teacher_is_refused(train, toy_model, tmp_path, capsys):
    teaching = ["--teacher", toy_model, "--unlabeled", tmp_path / "mt.jsonl"]
    for arguments, message in [
        (teaching[:2], "--teacher and --unlabeled go together"),
        ([*teaching, "--target-lang", "de"], "the model is for qaa to en, not qaa to de"),
        ([*teaching, "--scheme", "lcs"], "the teacher labels gaps by ter"),
    ]:
        assert train("student", *arguments) == 1
        assert message in capsys.readouterr().err
