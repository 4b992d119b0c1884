import json
import shutil
import subprocess
import sys

import pandas as pd
import pyarrow as pa
import pytest

import qe_spark
from qe_spark import estimator as estimator_module
from qe_spark.errors import InputError, ModelError, QeError
from qe_spark.limits import MAX_CHARACTERS, MAX_WORDS
from qe_spark.synthetic import synthetic_post_edits
from qe_spark.tables import store

ROWS = synthetic_post_edits(60, seed=9)


@pytest.fixture(scope="module")
def model(toy_model):
    return qe_spark.load(toy_model)


def numbers(rows):
    levels = ("words", "gaps", "source_words")
    return [
        value
        for row in rows
        for value in (row["hter"], *(mark["p_bad"] for level in levels for mark in row[level]))
    ]


def test_marks_point_into_the_text(model):
    source, mt = " İki 👩‍💻 {0}.", "  Two\u00a0cafe\u0301s, {0}!"
    row = model.score(source, mt)
    assert row["status"] == "ok" and 0 <= row["hter"] <= 1
    assert [mt[word["start"] : word["end"]] for word in row["words"]] == [
        "Two",
        "cafe\u0301s",
        ",",
        "{0}",
        "!",
    ]
    assert [gap["offset"] for gap in row["gaps"]] == [2, *(word["end"] for word in row["words"])]
    assert all(source[word["start"] : word["end"]] == word["text"] for word in row["source_words"])


def test_scores_depend_on_neither_batch_order_interface_nor_join(model, monkeypatch):
    sources, mts = ROWS["source"].to_pylist(), ROWS["mt"].to_pylist()
    expected = pytest.approx(numbers(model.score(sources, mts)), abs=1e-5)
    assert numbers(map(model.score, sources, mts)) == expected
    assert numbers(model.score(ROWS[::-1]).to_pylist()[::-1]) == expected
    assert numbers(model.score(ROWS.to_pandas()).to_dict("records")) == expected
    keys = model.ngram_keys(ROWS, False)
    slices = {name: store.read_slice(table, *keys) for name, table in model.table_locations().items()}
    assert numbers(model.score_table(ROWS, False, slices=slices).to_pylist()) == expected
    monkeypatch.setattr(estimator_module, "BATCH_TOKENS", 50)
    assert numbers(model.score(sources, mts)) == expected


def test_unfit_rows_get_a_status_and_spare_the_others(model):
    mts = [None, "a " * (MAX_WORDS + 1), "a" * (MAX_CHARACTERS + 1), "", "a " * MAX_WORDS, "fine"]
    rows = model.score(["b " * MAX_WORDS] * 5 + [""], mts)
    assert [row["status"] for row in rows] == [
        "mt is missing",
        "mt has over 2,000 words",
        "mt has over 50,000 characters",
        "ok",
        "ok",
        "ok",
    ]
    assert all(row["words"] is row["gaps"] is row["hter"] is None for row in rows[:3])
    assert (rows[3]["words"], rows[3]["gaps"], rows[3]["hter"]) == (
        [],
        [{"offset": 0, "p_bad": 1, "bad": True}],
        1,
    )
    assert [len(row["words"]) for row in rows[4:]] == [MAX_WORDS, 1]
    assert [row["mt"] for row in rows] == mts


def test_other_columns_are_kept(model):
    given = {"id": "x", "source": "a", "mt": "b", "hter": 7, "input_hter": 8, "Status": "new", "_id": 1}
    [row] = model.score([given]).to_pylist()
    assert [row[name] for name in ("id", "input_input_hter", "input_hter", "input_Status", "_id")] == [
        "x",
        7,
        8,
        "new",
        1,
    ]
    frame = pd.DataFrame({"source": ["a"], "mt": ["b"]}, index=[5])
    assert model.score(frame).index.tolist() == [5]


def test_no_rows_and_no_fit_rows(model):
    assert model.score([], []) == []
    assert model.score(ROWS[:0]).schema == model.output_schema(ROWS.schema) == model.score(ROWS).schema
    assert model.score(["a"], [None])[0]["status"] == "mt is missing"
    with pytest.raises(InputError, match="no `mt` column"):
        model.score(pa.table({"source": ["a"]}))


@pytest.mark.parametrize("threshold", [None, "f1-bad", "kneedle", 0.0, "0.9"])
def test_a_threshold_is_a_metric_or_a_number(model, threshold):
    tuned = model.manifest.thresholds["words"]
    cut = tuned["mcc"] if threshold is None else tuned.get(threshold) or float(threshold)
    words = [word for row in model.score(ROWS, threshold=threshold).to_pylist() for word in row["words"]]
    assert [word["bad"] for word in words] == [word["p_bad"] >= cut for word in words]


def test_another_threshold_is_refused(model):
    with pytest.raises(QeError, match="a number from 0 to 1 or one of"):
        model.score("a", "b", threshold=2)


def test_a_damaged_or_newer_model_is_refused_by_name(toy_model, tmp_path):
    folder = shutil.copytree(toy_model, tmp_path / "copy")
    weights, manifest = folder / "weights.safetensors", folder / "model.json"
    weights.write_bytes(weights.read_bytes()[:-4] + b"oops")
    with pytest.raises(ModelError, match="weights.safetensors: the model is damaged"):
        qe_spark.load(folder)
    content = json.loads(manifest.read_text())
    manifest.write_text(json.dumps(content | {"target_lang": "de"}))
    with pytest.raises(ModelError, match="model.json: the model is damaged"):
        qe_spark.load(folder)
    manifest.write_text(json.dumps(content | {"format_version": 99}))
    with pytest.raises(ModelError, match="copy: the model is in format 99"):
        qe_spark.load(folder)


def test_scoring_in_python_loads_neither_spark_nor_mlflow(toy_model):
    script = f"import sys, qe_spark; qe_spark.load({str(toy_model)!r}).score('a', 'b'); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "torch" in loaded and not {"pyspark", "mlflow"} & set(loaded)


def test_drift(model):
    def warning(source, mt):
        return model.drift(model.familiar_words(pa.table({"source": source, "mt": mt}), False))[1]

    assert warning(ROWS["source"], ROWS["mt"]) is None
    assert "swapped" in warning(ROWS["mt"], ROWS["source"])
    assert "MT may not be in 'en'" in warning(
        ROWS["source"], ["Völlig andere Wörter stehen hier."] * len(ROWS)
    )
