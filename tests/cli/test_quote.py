import json
import shutil

import pytest

from qe_spark.cli import main


@pytest.fixture
def quote(capsys):
    def run(*arguments):
        capsys.readouterr()
        assert main(["quote", *map(str, arguments), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return run


def score(data, model, output):
    assert main(["score", str(data), "--model", str(model), "--output", str(output)]) == 0
    return output


@pytest.mark.parametrize("name", ["scored.parquet", "scored.jsonl", "scored.csv"])
def test_scored_output_finds_its_model_and_gives_the_same_quote(name, quote, toy_data, toy_model, tmp_path):
    direct = quote(toy_data / "test.jsonl", "--model", toy_model, "--word-rate", 0.1)
    assert quote(score(toy_data / "test.jsonl", toy_model, tmp_path / name), "--word-rate", 0.1) == direct
    assert direct["price"]["low"] < direct["price"]["value"] < direct["price"]["high"]
    assert (direct["back_test"]["segments"], direct["back_test"]["edits"]["in_range"]) == (200, True)
    assert abs(direct["back_test"]["edits"]["error"]) < 0.15


def test_a_row_without_scores_in_a_workbook_is_paid_in_full(quote, toy_model, tmp_path):
    (job := tmp_path / "job.jsonl").write_text(
        '{"source": "Dalor", "mt": "Teacher"}\n{"source": "Vesu karta."}'
    )
    band = quote(score(job, toy_model, tmp_path / "scored.xlsx"))["bands"][-1]
    assert (band["band"], band["weighted_words"]) == ("not scored", 2)


def test_repetitions_are_found_across_files_and_parts(quote, toy_data, toy_model, tmp_path, monkeypatch):
    monkeypatch.setattr("qe_spark.formats.chunks.BLOCK_ROWS", 200)
    monkeypatch.setattr("qe_spark.pipelines.quote._BUCKET_ROWS", 100)
    for name in "abc":
        shutil.copy(toy_data / "test.jsonl", tmp_path / f"{name}.jsonl")
    result = quote(tmp_path, "--model", toy_model)
    assert (result["bands"][0]["segments"], 3 * result["bands"][0]["words"]) == (400, 2 * result["words"])


def test_without_the_model_there_is_a_price_but_no_range(toy_data, toy_model, tmp_path, capsys):
    model = shutil.copytree(toy_model, tmp_path / "model")
    scored = score(toy_data / "test.jsonl", model, tmp_path / "scored.jsonl")
    shutil.rmtree(model)
    capsys.readouterr()
    assert main(["quote", str(scored), "--word-rate", "0.1"]) == 0
    shown = capsys.readouterr()
    assert "Price at 0.1 a word: " in shown.out and "95% range" not in shown.out
    assert "There is no error range" in shown.out and "without the model" in shown.err


def test_a_back_test_on_training_data_says_so(toy_data, toy_model, capsys):
    assert main(["quote", str(toy_data / "dev.jsonl"), "--model", str(toy_model)]) == 0
    assert "trained or tuned on 200 of them" in capsys.readouterr().out


def test_true_marks_are_priced_as_they_are_unless_a_model_is_named(quote, toy_data, toy_model, tmp_path):
    labels = tmp_path / "labels.jsonl"
    assert main(["label", str(toy_data / "test.jsonl"), "--target-lang", "en", "--output", str(labels)]) == 0
    assert quote(labels)["back_test"]["weighted_words"]["error"] == 0
    assert quote(labels, "--model", toy_model) == quote(toy_data / "test.jsonl", "--model", toy_model)


def test_columns_of_the_user_are_not_taken_for_scores(tmp_path, capsys):
    (job := tmp_path / "job.csv").write_text("source,mt,status,hter\na,b,done,0.5\n")
    assert main(["quote", str(job)]) == 1
    assert "add --model" in capsys.readouterr().err
