import json

import pytest
from sklearn.metrics import matthews_corrcoef

from qe_spark.cli import main
from qe_spark.tracking.store import connect, experiment_id


@pytest.fixture
def evaluate(toy_model, capsys):
    def run(data, *options):
        capsys.readouterr()
        assert main(["evaluate", str(data), "--model", str(toy_model), "--json", *options]) == 0
        return json.loads(capsys.readouterr().out)

    return run


def read(file):
    return [json.loads(line) for line in file.read_text().splitlines()]


def write(file, rows):
    file.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return file


def test_the_figures_are_those_of_score_against_label(evaluate, toy_data, toy_model, tmp_path):
    test, scored, true = str(toy_data / "test.jsonl"), tmp_path / "scored.jsonl", tmp_path / "true.jsonl"
    main(["score", test, "--model", str(toy_model), "--output", str(scored)])
    main(["label", test, "--output", str(true)])
    results = evaluate(test)
    for level in ("words", "gaps", "source_words"):
        tags = ([mark["bad"] for row in read(file) for mark in row[level]] for file in (true, scored))
        low, high = results[level]["intervals"]["mcc"]
        assert low <= results[level]["mcc"] == pytest.approx(matthews_corrcoef(*tags))
        assert results[level]["mcc"] <= high
    errors = [abs(a["hter"] - b["hter"]) for a, b in zip(read(true), read(scored), strict=True)]
    assert results["hter"]["mae"] == pytest.approx(sum(errors) / len(errors), abs=1e-5)
    assert results["words"]["mcc"] > 0.6
    assert evaluate(true)["words"] == results["words"]

    client = connect()
    (run,) = client.search_runs([experiment_id(client)], "run_name = 'evaluate'", max_results=1)
    assert run.data.metrics["words.mcc"] == results["words"]["mcc"]


def test_spark_and_the_shuffle_join_give_the_same_figures(evaluate, toy_data, spark_runner):
    here = evaluate(toy_data / "test.jsonl")
    on_spark = evaluate(toy_data / "test.jsonl", "--master", "local[2]", "--join", "shuffle")
    assert on_spark["words"]["mcc"] == here["words"]["mcc"]


def test_segments_met_in_training_are_counted(evaluate, toy_data, tmp_path):
    new = {"source": "Never seen.", "mt": "a", "post_edit": "b"}
    rows = read(toy_data / "train.jsonl")[:5] + read(toy_data / "dev.jsonl")[:2] + [new]
    results = evaluate(write(tmp_path / "mixed.jsonl", rows))
    assert (results["segments"], results["trained_on"]) == (8, 7)


def test_the_scheme_changes_the_gaps_and_the_signature(evaluate, toy_data):
    ter, lcs = evaluate(toy_data / "test.jsonl"), evaluate(toy_data / "test.jsonl", "--scheme", "lcs")
    assert lcs["gaps"]["bad_tags"] > ter["gaps"]["bad_tags"]
    assert "scheme:ter" in ter["signature"] and "scheme:lcs" in lcs["signature"]


def test_levels_without_a_truth_say_so(toy_model, tmp_path, capsys):
    data = write(tmp_path / "tags.jsonl", [{"source": "a", "mt": "a b", "word_tags": "OK BAD"}])
    assert main(["evaluate", str(data), "--model", str(toy_model)]) == 0
    printed = capsys.readouterr().out
    assert "\nwords " in printed and "gaps: no truth in the input" in printed


def test_another_language_pair_is_refused(toy_model, toy_data, capsys):
    assert (
        main(["evaluate", str(toy_data / "test.jsonl"), "--model", str(toy_model), "--target-lang=de"]) == 1
    )
    assert "the model is for qaa to en, not qaa to de" in capsys.readouterr().err
