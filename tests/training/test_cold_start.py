import json
from xml.sax.saxutils import escape

import pytest

import qe_spark
from qe_spark.cli import main
from qe_spark.synthetic import synthetic_post_edits

OPTIONS = ["--source-lang", "qaa", "--target-lang", "en", "--master", "none", "--epochs", "4"]
MEMORY = synthetic_post_edits(500, 11).to_pylist()


def train(data, output, *more):
    return main(["train", str(data), "--output", str(output), *OPTIONS, *map(str, more)])


def word_mcc(model, toy_data, capsys):
    capsys.readouterr()
    assert main(["evaluate", str(toy_data / "test.jsonl"), "--model", str(model), "--json"]) == 0
    return json.loads(capsys.readouterr().out)["words"]["mcc"]


def write_memory(file, rows):
    file.write_text("".join(json.dumps({"source": r["source"], "mt": r["post_edit"]}) + "\n" for r in rows))
    return file


@pytest.fixture(scope="module")
def cold(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cold")
    unit = '<tu><tuv xml:lang="qaa"><seg>{}</seg></tuv><tuv xml:lang="en"><seg>{}</seg></tuv></tu>'
    units = [unit.format(escape(row["source"]), escape(row["post_edit"])) for row in MEMORY]
    units.append(
        unit.format('a <bpt i="1">&lt;b></bpt>b<ept i="1">&lt;/b></ept>', 'c <ph x="1">&lt;br/></ph>')
    )
    (folder / "memory.tmx").write_text(f'<tmx version="1.4"><header/><body>{"".join(units)}</body></tmx>')
    assert train(folder / "memory.tmx", folder / "model") == 0
    return folder / "model"


def test_a_memory_alone_gives_a_model_that_finds_errors_and_claims_no_risk(cold, toy_data, capsys):
    model = qe_spark.load(cold)
    assert model.manifest.synthetic_labels and len(model.held_out()) == 0
    assert word_mcc(cold, toy_data, capsys) > 0.3


def test_real_post_edits_go_on_from_it(cold, toy_data, tmp_path, capsys):
    assert train(toy_data / "dev.jsonl", tmp_path / "model", "--from", cold) == 0
    before, after = qe_spark.load(cold), qe_spark.load(tmp_path / "model")
    assert not after.manifest.synthetic_labels and len(after.held_out()) > 0
    assert set(before.training_digests()) < set(after.training_digests())
    assert word_mcc(tmp_path / "model", toy_data, capsys) > word_mcc(cold, toy_data, capsys)


def test_going_on_refuses_other_settings_and_segments_that_the_model_has_seen(cold, tmp_path, capsys):
    (seen := tmp_path / "seen.jsonl").write_text("".join(json.dumps(row) + "\n" for row in MEMORY[:50]))
    assert train(seen, tmp_path / "model", "--from", cold, "--architecture", "single") == 1
    assert "has compact, which --from cannot change" in capsys.readouterr().err
    assert train(seen, tmp_path / "model", "--from", cold) == 1
    assert "has seen too many" in capsys.readouterr().err


def test_unedited_mt_is_not_taken_for_a_memory(tmp_path, capsys):
    assert train(write_memory(tmp_path / "mt.jsonl", MEMORY), tmp_path / "model") == 1
    assert "post_edit" in capsys.readouterr().err


def test_an_engine_is_labelled_against_the_memory(tmp_path, capsys):
    """The engine is right but for a word that it always puts first."""
    rows = list({row["source"]: row for row in MEMORY[:150]}.values())
    (tmp_path / "answers").write_text("".join(f"{row['source']}\t{row['post_edit']}\n" for row in rows))
    lookup = """'NR == FNR {to[$1] = $2; next} {print $0 ? "behold " to[$0] : ""}'"""
    memory = write_memory(tmp_path / "memory.jsonl", rows)
    assert train(memory, tmp_path / "model", "--mt-engine", f"awk -F'\\t' {lookup} {tmp_path}/answers -") == 0
    model = qe_spark.load(tmp_path / "model")
    words = model.score(rows[0]["source"], f"behold {rows[0]['post_edit']}")["words"]
    assert model.manifest.synthetic_labels and [word["text"] for word in words if word["bad"]] == ["behold"]

    assert train(memory, tmp_path / "other", "--mt-engine", "exit 3") == 1
    assert "The MT engine failed with exit status 3" in capsys.readouterr().err
