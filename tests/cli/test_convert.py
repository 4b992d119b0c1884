import json

from qe_spark.cli import main


def test_convert_keeps_bad_rows_with_their_reason_and_says_so(tmp_path, capsys):
    (tmp_path / "in.csv").write_text("English;Engine;status\nhouse;Haus;final\na;b;c;d\n;;2 segments\n")
    output = tmp_path / "out.jsonl"
    columns = ["--column", "source=english", "--column", "mt=Engine"]
    assert not main(["convert", str(tmp_path / "in.csv"), "--output", str(output), *columns])
    first, second = map(json.loads, output.read_text().splitlines())
    assert first.items() >= {"id": 0, "source": "house", "mt": "Haus", "tokenized": False}.items()
    assert (first["input_status"], first["status"]) == ("final", "ok")
    assert second["status"] == "more cells than the header"
    summary = capsys.readouterr().err
    assert "1 with the status: more cells than the header" in summary
    assert "1 left out: no text" in summary
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.csv", "out.jsonl"]
