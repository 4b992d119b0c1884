"""`compare` and `promote`, on the toy model and on copies of it with other thresholds."""

import json
import shutil

import pytest

from qe_spark.cli import main
from qe_spark.models.manifest import read_manifest, write_manifest
from qe_spark.tracking.registry import resolve_model
from qe_spark.tracking.runs import start_run
from qe_spark.tracking.store import connect, experiment_id


@pytest.fixture(scope="module")
def models(toy_model, tmp_path_factory):
    import qe_spark
    from qe_spark.synthetic import synthetic_post_edits

    def with_threshold(threshold):
        folder = shutil.copytree(toy_model, tmp_path_factory.mktemp("retuned") / "model")
        manifest = read_manifest(folder)
        thresholds = manifest.thresholds | {"words": {"mcc": threshold}}
        write_manifest(folder, manifest.model_copy(update={"thresholds": thresholds}))
        return folder

    words = qe_spark.load(toy_model).score(synthetic_post_edits(50))["words"].combine_chunks().flatten()
    # This misses half of the words that the good model marks.
    strict = float(words.filter(words.field("bad")).field("p_bad").to_pandas().median())
    return {"good": toy_model, "worse": with_threshold(strict), "constant": with_threshold(0.0)}


def test_compare_ranks_the_models_above_the_null_hypothesis(models, toy_data, capsys):
    good, worse = str(models["good"]), str(models["worse"])
    assert main(["compare", "--model", worse, "--model", good, str(toy_data / "test.jsonl"), "--json"]) == 0
    levels = json.loads(capsys.readouterr().out)["levels"]
    mcc = {system: scores["mcc"] for system, scores in levels["words"]["scores"].items()}
    assert mcc[good] > mcc[worse] > 0.1 > abs(mcc["null hypothesis"])
    assert levels["words"]["p_values"][good][worse] < 0.01
    assert levels["gaps"]["p_values"][good][worse] == 1

    client = connect()
    (run,) = client.search_runs([experiment_id(client)], f"run_name = '{worse}'")
    assert run.data.metrics["words.mcc"] == mcc[worse]


def test_compare_needs_two_models(toy_model, toy_data, capsys):
    assert main(["compare", str(toy_data / "test.jsonl"), "--model", str(toy_model)]) == 1
    assert "two or more" in capsys.readouterr().err


def test_promote_moves_the_champion_only_to_a_model_that_is_no_worse(models, toy_data, capsys):
    for kind in ("worse", "constant", "good"):
        with start_run("train") as run:
            run.log_model(models[kind], "rivals")

    def promote(version, split="test"):
        status = main(["promote", str(toy_data / f"{split}.jsonl"), "--model", f"models:/rivals/{version}"])
        return status, resolve_model("models:/rivals@champion").version, "".join(capsys.readouterr())

    for version, split, outcome, message in [
        (2, "test", (1, "1"), "it predicts a constant: every word is BAD"),
        (3, "dev", (1, "1"), "0 of the segments are new to both models"),
        (3, "test", (0, "3"), "models:/rivals/3 is now the champion, after models:/rivals/1"),
        (1, "test", (1, "3"), "it is worse on words"),
        (3, "test", (1, "3"), "is the champion already"),
    ]:
        status, champion, printed = promote(version, split)
        assert message in printed and (status, champion) == outcome
