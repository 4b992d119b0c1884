import json

import mlflow
import pyarrow as pa
import pytest

import qe_spark
from qe_spark.cli import main
from qe_spark.evaluation.tally import Tally
from qe_spark.labels import labelled
from qe_spark.synthetic import synthetic_post_edits

LANGUAGES = ["--source-lang", "qaa", "--target-lang", "en"]
QUICK = {"architecture": "single", "features": "sbi", "epochs": 2}


def results_on_new_segments(folder):
    truth = labelled(synthetic_post_edits(300, seed=7), "qaa", "en", False, "ter", use_given=False)
    return Tally.of(qe_spark.load(folder).score(truth), truth).results


def test_the_default_model_learns_every_level(toy_model):
    results = results_on_new_segments(toy_model)
    assert results("words")["mcc"] > 0.5 and results("words")["calibration_error"] < 0.03
    assert results("gaps")["mcc"] > 0.4
    assert results("source_words")["mcc"] > 0.4
    assert results("hter")["pearson"] > 0.6


def test_the_default_model_catches_gross_failures(toy_model):
    model, rows = qe_spark.load(toy_model), synthetic_post_edits(50, seed=7)

    def effort(mt):
        return model.score(pa.table({"source": rows["source"], "mt": mt}))["hter"].to_numpy().mean()

    assert effort(rows["post_edit"]) < 0.15
    assert effort(rows["source"]) > 0.5


def test_the_seed_decides_the_model(train_toy):
    first, again, other = (qe_spark.load(train_toy(seed=seed, **QUICK)).manifest.digest for seed in (1, 1, 2))
    assert first == again != other


def test_the_command_logs_a_run_and_registers_the_model(toy_data, tmp_path, capsys):
    (tmp_path / "config.yaml").write_text("folds: 2\nepochs: 3\nrestarts: 2\nfeatures: sbi\n")
    arguments = [
        "train",
        str(toy_data / "train.jsonl"),
        *LANGUAGES,
        "--architecture",
        "single",
        "--master",
        "none",
    ]
    arguments += [
        "--config",
        str(tmp_path / "config.yaml"),
        "--name",
        "logged",
        "--output",
        str(tmp_path / "model"),
    ]
    assert main(arguments) == 0
    assert "models:/logged/1" in capsys.readouterr().out
    model = qe_spark.load("models:/logged@champion")
    assert model.manifest.digest == qe_spark.load(tmp_path / "model").manifest.digest
    assert model.manifest.levels == ("words", "gaps")

    client = mlflow.MlflowClient()
    run = client.get_run(client.get_model_version("logged", "1").run_id)
    assert run.data.params["folds"] == "2" and len(run.data.params["train.digest"]) == 32
    assert run.data.metrics["threshold.words.mcc"] == model.manifest.thresholds["words"]["mcc"]
    plots = {file.path for file in client.list_artifacts(run.info.run_id, "plots")}
    assert {f"plots/words_{name}.png" for name in ("thresholds", "precision_recall", "reliability")} <= plots
    restarts = client.search_runs([run.info.experiment_id], f"tags.mlflow.parentRunId = '{run.info.run_id}'")
    assert [len(client.get_metric_history(one.info.run_id, "dev_loss")) for one in restarts] == [3, 3]
    assert run.data.metrics["best_dev_loss"] == min(one.data.metrics["best_dev_loss"] for one in restarts)

    assert main(arguments) != 0
    assert "--overwrite" in capsys.readouterr().err


def test_word_tags_alone_train_a_model_of_words_alone(tmp_path):
    rows = labelled(synthetic_post_edits(200), "qaa", "en", False, "ter", use_given=False)
    lines = map(json.dumps, rows.select(["source", "mt", "word_tags"]).to_pylist())
    (tmp_path / "tags.jsonl").write_text("\n".join(lines))
    arguments = ["--master", "none", "--epochs", "2", "--output", str(tmp_path / "model")]
    assert main(["train", str(tmp_path / "tags.jsonl"), *LANGUAGES, *arguments]) == 0
    row = qe_spark.load(tmp_path / "model").score("a b", "c d")
    assert len(row["words"]) == 2 and row["gaps"] is row["source_words"] is None


@pytest.mark.parametrize(
    ("row", "options", "message"),
    [
        ({"source": "a", "mt": "b c", "word_tags": "OK"}, LANGUAGES, "bad.jsonl:2: 1 word tags"),
        ({"source": "a", "post_edit": "b"}, LANGUAGES, "bad.jsonl:2: mt is missing"),
        ({"source": "a", "mt": "b", "post_edit": "b"}, [], "--source-lang"),
    ],
)
def test_bad_input_stops_the_job_and_leaves_nothing(row, options, message, tmp_path, capsys):
    rows = synthetic_post_edits(30).to_pylist()
    (tmp_path / "bad.jsonl").write_text("\n".join(map(json.dumps, [rows[0], row, *rows[1:]])))
    assert (
        main(
            [
                "train",
                str(tmp_path / "bad.jsonl"),
                *options,
                "--master",
                "none",
                "--output",
                str(tmp_path / "m"),
            ]
        )
        != 0
    )
    assert message in capsys.readouterr().err
    assert [file.name for file in tmp_path.iterdir()] == ["bad.jsonl"]
