import json

import pytest

from qe_spark.cli import main


@pytest.fixture
def label(tmp_path):
    def run(rows, *options):
        (tmp_path / "in.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
        if main(["label", str(tmp_path / "in.jsonl"), "--output", str(tmp_path / "out.jsonl"), *options]):
            return None
        return [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]

    return run


ROW = {"source": "Die Katze schläft.", "mt": "😺 The dog sleeps.", "post_edit": "😺 The cat sleeps here."}


@pytest.mark.parametrize(("scheme", "gaps"), [("ter", [16]), ("lcs", [9, 16])])
def test_labels_have_the_shape_of_scores(label, scheme, gaps):
    stale = {"word_tags": "OK OK OK OK OK", "hter": 0.9, "client": "acme"}
    (row,) = label([ROW | stale], "--scheme", scheme)
    assert [word["text"] for word in row["words"] if word["bad"]] == ["dog"]
    assert all(row["mt"][word["start"] : word["end"]] == word["text"] for word in row["words"])
    assert [gap["offset"] for gap in row["gaps"] if gap["bad"]] == gaps
    assert [word["text"] for word in row["source_words"]] == ["Die", "Katze", "schläft", "."]
    assert (row["id"], row["status"], row["client"], row["input_hter"]) == (0, "ok", "acme", 0.9)
    assert row["hter"] == pytest.approx(2 / 6)


def test_an_empty_mt_has_one_bad_gap(label):
    (row,) = label([ROW | {"mt": ""}])
    assert (row["words"], row["gaps"], row["hter"]) == ([], [{"offset": 0, "p_bad": 1, "bad": True}], 1)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"post_edit": None, "word_tags": "OK OK OK OK OK"}, "in.jsonl:2: there is no post_edit"),
        ({"post_edit": "a " * 2001}, "in.jsonl:2: post_edit has 2,001 words"),
        (
            {"mt": "这只猫在睡觉"},
            "in.jsonl:2: finding the words of this script takes its language: give --target-lang",
        ),
    ],
)
def test_a_row_that_cannot_be_labelled_stops_the_job(label, tmp_path, capsys, change, message):
    assert label([ROW, ROW | change]) is None
    assert message in capsys.readouterr().err
    assert [file.name for file in tmp_path.iterdir()] == ["in.jsonl"]


def test_an_output_is_replaced_only_on_request(label):
    assert label([ROW]) and label([ROW, ROW]) is None
    assert len(label([ROW, ROW], "--overwrite")) == 2


def test_spark_gives_the_same_labels(label, spark_runner):
    assert label([ROW], "--master", "none") == label([ROW], "--master", "local[2]", "--overwrite")
