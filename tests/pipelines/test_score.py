import gzip
import json
import shutil
import subprocess
import sys

import psutil
import pyarrow.json
import pyarrow.parquet as pq
import pytest
from mlflow import MlflowClient

from qe_spark.cli import main
from qe_spark.estimator import Estimator
from qe_spark.formats.corpus import ReadOptions, open_corpus
from qe_spark.pipelines import score as pipeline
from qe_spark.tracking.runs import start_run
from tests.pipelines.scores import QE_SPARK, assert_same_scores, wait_until, write_segments


def score(segments, model, output, *options):
    return main(["score", str(segments), "--model", str(model), "--output", str(output), *options])


def last_run():
    client = MlflowClient()
    experiments = [experiment.experiment_id for experiment in client.search_experiments()]
    return client.search_runs(experiments, "tags.`qe_spark.job` = 'score'", max_results=1)[0]


@pytest.fixture(scope="module")
def other_model(train_toy):
    return train_toy(seed=1, epochs=1)


@pytest.mark.parametrize("join", ["broadcast", "shuffle"])
def test_spark_gives_the_scores_of_one_process(spark_runner, toy_model, tmp_path, capsys, join):
    segments = write_segments(tmp_path / "in.jsonl", 4500)
    assert score(segments, toy_model, tmp_path / "out.parquet", "--master", "local[2]", "--join", join) == 0
    assert len(list((tmp_path / "out.parquet").glob("*.parquet"))) == 2
    expected = Estimator(toy_model).score(pyarrow.json.read_json(segments))
    assert_same_scores(pq.read_table(tmp_path / "out.parquet"), expected)
    assert join in capsys.readouterr().out
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.jsonl", "out.parquet"]


def test_one_gzipped_file_gives_every_core_work(spark_runner, tmp_path):
    packed = tmp_path / "in.jsonl.gz"
    packed.write_bytes(gzip.compress(write_segments(tmp_path / "in.jsonl", 4500).read_bytes()))
    assert len(open_corpus(str(packed), spark_runner, str(tmp_path), ReadOptions()).chunks) >= 2


def test_bad_rows_are_kept_and_counted(toy_model, tmp_path, capsys):
    rows = [{"source": "a", "mt": mt} for mt in ("b", None, "w " * 2001, "")]
    (tmp_path / "in.jsonl").write_text("\n".join([*map(json.dumps, rows), "{oops"]))
    assert score(tmp_path / "in.jsonl", toy_model, tmp_path / "out.jsonl") == 0

    scored = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    assert [row["status"] == "ok" for row in scored] == [True, False, False, True, False]
    assert [gap["bad"] for gap in scored[3]["gaps"]] == [True]
    assert "ok: 2; " in (summary := capsys.readouterr().out) and "mt has over 2,000 words: 1" in summary
    run = last_run().data
    assert (run.metrics["status.ok"], run.metrics["status.mt has over 2_000 words"]) == (2, 1)
    assert (run.metrics["rows_without_scores"], run.params["master"]) == (3, "none")


def test_an_empty_input_gives_an_empty_output(toy_model, tmp_path):
    (tmp_path / "in.jsonl").touch()
    assert score(tmp_path / "in.jsonl", toy_model, tmp_path / "out.parquet") == 0
    assert pq.read_table(tmp_path / "out.parquet")["words"].to_pylist() == []


@pytest.mark.parametrize("threshold", ["0.2", "f1-bad"])
def test_the_threshold_can_be_chosen(toy_model, toy_data, tmp_path, threshold):
    score(toy_data / "test.jsonl", toy_model, tmp_path / "out.parquet", "--threshold", threshold)
    cut = Estimator(toy_model).manifest.thresholds["words"].get(threshold, 0.2)
    words = pq.read_table(tmp_path / "out.parquet")["words"].combine_chunks().flatten()
    assert words.field("bad").to_pylist() == list(words.field("p_bad").to_numpy() >= cut)


def test_a_risk_adds_triage_and_the_worst_segments_are_shown(toy_model, toy_data, tmp_path, capsys):
    assert (
        score(toy_data / "test.jsonl", toy_model, tmp_path / "out.parquet", "--risk", "0.5", "--show", "1")
        == 0
    )
    scored, printed = pq.read_table(tmp_path / "out.parquet").to_pylist(), capsys.readouterr().out
    kept = sum(row["triage"] == "post-edit" for row in scored)
    assert f"post-edit: {kept}" in printed and "a risk of 50%" in printed
    assert last_run().data.metrics["triage.post-edit"] == kept
    assert f"Segment {max(scored, key=lambda row: row['hter'])['id']} " in printed


def test_swapped_columns_are_noticed(toy_model, toy_data, tmp_path, capsys):
    swap = ["--column", "source=mt", "--column", "mt=source"]
    assert score(toy_data / "test.jsonl", toy_model, tmp_path / "out.parquet", *swap) == 0
    assert "seem swapped" in capsys.readouterr().err
    assert last_run().data.metrics["drift.detected"] == 1


def test_a_damaged_model_is_refused_by_name_and_the_run_fails(toy_model, toy_data, tmp_path, capsys):
    model = shutil.copytree(toy_model, tmp_path / "model")
    (model / "weights.safetensors").write_bytes(b"cut")
    assert score(toy_data / "test.jsonl", model, tmp_path / "out.parquet") == 1
    assert f"{model}/weights.safetensors: the model is damaged" in capsys.readouterr().err
    assert last_run().info.status == "FAILED"
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


def test_an_alias_that_moves_does_not_change_the_model(
    toy_model, other_model, toy_data, tmp_path, monkeypatch
):
    for model in (toy_model, other_model):
        with start_run("train") as run:
            run.log_model(model, "moving")

    def move_alias_then_read(*args):
        MlflowClient().set_registered_model_alias("moving", "champion", "2")
        return open_corpus(*args)

    monkeypatch.setattr(pipeline, "open_corpus", move_alias_then_read)
    assert score(toy_data / "test.jsonl", "models:/moving@champion", tmp_path / "out.jsonl") == 0
    expected = Estimator(toy_model).score(pyarrow.json.read_json(toy_data / "test.jsonl"))
    assert_same_scores(pyarrow.json.read_json(tmp_path / "out.jsonl"), expected)
    assert json.loads((tmp_path / ".out.jsonl.qe_spark.json").read_text())["model"] == "models:/moving/1"


def test_a_killed_driver_loses_nothing_and_resumes(toy_model, other_model, toy_data, tmp_path, capsys):
    segments, output = write_segments(tmp_path / "in.jsonl", 130_000), tmp_path / "out.parquet"
    parts = tmp_path / ".out.parquet.parts"
    score(toy_data / "test.jsonl", toy_model, output)
    command = [
        "score",
        segments,
        "--model",
        toy_model,
        "--output",
        output,
        "--overwrite",
        "--master",
        "local[1]",
    ]
    driver = subprocess.Popen([*QE_SPARK, *command])
    try:
        wait_until(lambda: any(parts.glob("rows-*")), driver)
        spark = psutil.Process(driver.pid).children(recursive=True)
    finally:
        driver.kill()
        driver.wait()
    _, alive = psutil.wait_procs(spark, 30)
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in alive)
    assert len(pq.read_table(output)) == 200
    finished = {part.stat().st_ino for part in parts.glob("rows-*")}

    def again(segments, model, *options):
        return score(segments, model, output, "--overwrite", "--master", "none", *options)

    for changed, arguments in {
        "input": (toy_data / "dev.jsonl", toy_model),
        "model": (segments, other_model),
        "settings": (segments, toy_model, "--threshold", "0.9"),
    }.items():
        assert again(*arguments) == 1
        assert f"cannot resume the unfinished job, as its {changed}" in capsys.readouterr().err

    assert again(segments, toy_model) == 0
    assert finished < {part.stat().st_ino for part in output.iterdir()}
    assert pq.read_table(output, columns=["id"])["id"].to_pylist() == list(range(130_000))
    assert last_run().data.metrics["status.ok"] == 130_000
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.jsonl", "out.parquet"]


def test_restart_discards_the_parts_of_another_job(toy_model, toy_data, tmp_path, monkeypatch, capsys):
    def fail(*_):
        raise OSError("the disk went away")

    with monkeypatch.context() as patch:
        patch.setattr(pipeline, "publish", fail)
        assert score(toy_data / "dev.jsonl", toy_model, tmp_path / "out.parquet") == 1
    assert "The same command resumes" in capsys.readouterr().err
    assert score(toy_data / "test.jsonl", toy_model, tmp_path / "out.parquet", "--restart") == 0
    expected = pyarrow.json.read_json(toy_data / "test.jsonl")
    assert pq.read_table(tmp_path / "out.parquet")["mt"].to_pylist() == expected["mt"].to_pylist()


def test_a_full_disk_gives_a_clear_error_and_keeps_the_earlier_output(toy_model, tmp_path):
    private = ["unshare", "--map-root-user", "--mount"]
    if sys.platform != "linux" or subprocess.run([*private, "true"], capture_output=True).returncode:
        pytest.skip("needs a mount namespace, for a small disk of its own")
    segments = write_segments(tmp_path / "in.jsonl", 5000)
    script = (
        "mkdir disk && mount -t tmpfs -o size=2m tmpfs disk && echo earlier > disk/out.jsonl"
        ' && { "$@"; echo "status $?"; cat disk/out.jsonl; }'
    )
    command = [
        *QE_SPARK,
        "score",
        segments,
        "--model",
        toy_model,
        "--output",
        "disk/out.jsonl",
        "--overwrite",
    ]
    done = subprocess.run(
        [*private, "sh", "-c", script, "sh", *command], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stdout == "status 1\nearlier\n"
    assert "No space left on device" in done.stderr and "Traceback" not in done.stderr
    assert last_run().info.status == "FAILED"
