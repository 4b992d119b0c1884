import json
import shutil

import numpy as np
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from qe_spark.cli import main
from tests.pipelines.scores import write_segments


@pytest.fixture(scope="module")
def table(toy_model, tmp_path_factory):
    return str(shutil.copytree(toy_model / "tables/post_edits", tmp_path_factory.mktemp("tables") / "past"))


def test_both_joins_give_the_same_values(spark_runner, table, tmp_path):
    segments, results = write_segments(tmp_path / "in.jsonl", 4100), []
    for join in ("broadcast", "shuffle"):
        output = str(tmp_path / f"{join}.parquet")
        options = ["--table", table, "--output", output, "--join", join, "--master", "local[2]"]
        assert main(["features", str(segments), *options]) == 0
        results.append(pq.read_table(output))
    assert results[0].equals(results[1])
    assert np.mean(pc.list_flatten(results[0]["word_past_keep_forward_1"])) > 0.5


def test_each_word_and_gap_has_its_named_values(table, toy_data, tmp_path):
    known = json.loads((toy_data / "train.jsonl").read_text().splitlines()[0])
    rows = [
        {"source": known["source"], "mt": f"zzz {known['post_edit']}", "tokens": 5},
        {"source": "a", "mt": None},
    ]
    (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, rows)))
    options = ["--table", table, "--output", str(tmp_path / "out.jsonl"), "--phrase-length", "2"]
    assert main(["features", str(tmp_path / "in.jsonl"), *options]) == 0

    good, bad = map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())
    assert (good["tokens"][0], good["input_tokens"]) == ("zzz", 5)
    assert good["word_past_keep_forward_1"][0] == 0 and good["word_past_keep_forward_1"][-1] == 1
    assert len(good["gap_past_noinsert_forward_2"]) == len(good["tokens"]) + 1
    assert sum(name.startswith(("word_", "gap_")) for name in good) == 6 * 2 + 6
    assert (bad["status"], bad["word_past_keep_forward_1"]) == ("mt is missing", None)


def test_a_table_for_other_languages_is_refused(table, toy_data, tmp_path, capsys):
    options = ["--table", table, "--output", str(tmp_path / "out.parquet"), "--source-lang", "ro"]
    assert main(["features", str(toy_data / "dev.jsonl"), *options]) == 1
    assert "the table is for qaa-en, not ro-en" in capsys.readouterr().err
