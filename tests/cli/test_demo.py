from qe_spark.cli import demo, main


def test_the_demo_runs_twice_alike_and_ends_with_marked_segments(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(demo, "SPLITS", {"train": 150, "dev": 40, "test": 40})
    endings = []
    for _ in range(2):
        assert main(["demo", "--master", "none"]) == 0
        printed = capsys.readouterr().out
        assert printed.startswith("This corpus is synthetic") and "tuned on 0 of these segments" in printed
        endings.append(printed[printed.index("\nSegment 0") :])
    assert endings[0] == endings[1] and "⟦" in endings[0]


def test_the_demo_leaves_other_files_alone(tmp_path):
    (tmp_path / "train.jsonl").write_text("mine")
    assert main(["demo", "--output", str(tmp_path)]) == 1
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]
