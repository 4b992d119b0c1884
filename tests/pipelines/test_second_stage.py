import json

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import qe_spark
from qe_spark.cli import main
from qe_spark.estimator import Estimator
from qe_spark.pipelines.second_stage import doubt, quotas
from qe_spark.synthetic import synthetic_post_edits


@given(arrays(np.int64, (4, 5), elements=st.integers(0, 6)), st.floats(0, 1))
def test_quotas_are_the_top_share_of_all_rows(histograms, share):
    rows = sorted(
        (-grade, chunk) for (chunk, grade), count in np.ndenumerate(histograms) for _ in range(count)
    )
    top = [chunk for _, chunk in rows[: int(share * len(rows) + 0.5)]]
    assert quotas(histograms, share).tolist() == [top.count(chunk) for chunk in range(4)]


@pytest.fixture(scope="module")
def second_model(train_toy):
    return train_toy(epochs=1, folds=2, seed=1)


@pytest.mark.parametrize("master", ["none", "local[2]"])
def test_the_least_certain_share_of_the_whole_input_is_scored_again(
    toy_model, second_model, master, request, tmp_path, monkeypatch
):
    if master != "none":
        request.getfixturevalue("spark_runner")
    first, second = qe_spark.load(toy_model), qe_spark.load(second_model)
    table = synthetic_post_edits(200, 31).select(["source", "mt"])
    # The doubtful rows all fall in the last of several chunks.
    table = table.take(np.argsort(doubt(first.score(table), first.thresholds()["words"]), kind="stable"))
    monkeypatch.setattr(Estimator, "chunk_rows", 60)
    rows = [row | {"scored_by": "me"} for row in [*table.to_pylist(), {"source": "no mt"}]]
    (tmp_path / "in.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    models = ["--model", toy_model, "--second-model", second_model, "--second-share", 0.2, "--master", master]
    assert (
        main(list(map(str, ["score", tmp_path / "in.jsonl", "--output", tmp_path / "out.jsonl", *models])))
        == 0
    )

    *scored, unscored = map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())
    assert (unscored.get("scored_by"), unscored["input_scored_by"]) == (None, "me")
    again = np.array([row["scored_by"] == str(second_model) for row in scored])
    assert {row["scored_by"] for row in scored} == {str(toy_model), str(second_model)}
    grades = doubt(first.score(table), first.thresholds()["words"])
    assert again.sum() == 40 and grades[again].min() >= grades[~again].max()
    expected = np.where(again, second.score(table)["hter"], first.score(table)["hter"])
    np.testing.assert_allclose([row["hter"] for row in scored], expected, atol=1e-4)


def test_doubt_of_no_rows_and_of_no_words(toy_model):
    scored = qe_spark.load(toy_model).score(pa.table({"source": ["a", None], "mt": ["", "b"]}))
    assert doubt(scored, 0.5).tolist() == [0, -1] and not len(doubt(scored.slice(0, 0), 0.5))


@pytest.mark.parametrize(("threshold", "nearest"), [(0, 0), (0.3, 1), (0.6, 2), (1, 3)])
def test_doubt_is_highest_near_the_threshold(threshold, nearest):
    scored = pa.table({"words": [[{"p_bad": p_bad}, {"p_bad": 0.0}] for p_bad in (0.02, 0.3, 0.6, 0.98)]})
    assert doubt(scored, threshold).argmax() == nearest


@pytest.mark.parametrize(
    ("share", "with_model", "message"), [("20", True, "from 0 to 1"), ("0.2", False, "needs")]
)
def test_a_share_that_means_nothing_is_refused(
    toy_model, toy_data, tmp_path, capsys, share, with_model, message
):
    arguments = ["score", toy_data / "test.jsonl", "--output", tmp_path / "out.jsonl", "--model", toy_model]
    arguments += ["--second-share", share, *["--second-model", toy_model] * with_model]
    assert main(list(map(str, arguments))) == 1
    assert message in capsys.readouterr().err
