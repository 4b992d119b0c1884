import json
import re
from pathlib import Path

import pytest
from lxml import html
from mlflow import MlflowClient

import qe_spark
from qe_spark.cli import main
from qe_spark.reports import evidence
from qe_spark.text.tokens import tokenize

WRONG_SENSE = {"source": "Dalor vesu zorna.", "mt": "The teacher finds the rasp."}


@pytest.fixture(scope="module")
def scored(toy_data, toy_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    rows = [
        *map(json.loads, (toy_data / "test.jsonl").read_text().splitlines()),
        WRONG_SENSE,
        {"source": "a"},
    ]
    lines = (json.dumps(row | {"Engine": "AB"[number % 2]}) for number, row in enumerate(rows))
    (folder / "job.jsonl").write_text("\n".join(lines))
    output = str(folder / "scored.jsonl")
    assert main(["score", str(folder / "job.jsonl"), "--model", str(toy_model), "--output", output]) == 0
    return Path(output)


def report(location, output, *options):
    assert main(["report", str(location), "--output", str(output), *map(str, options)]) == 0
    return html.fromstring(output.read_bytes())


def cells(page, rows):
    return [[cell.text_content() for cell in row] for row in page.xpath(rows)]


def test_the_page_has_totals_and_evidence_and_is_logged(scored, tmp_path):
    page = report(scored, tmp_path / "report.html")
    assert sorted(line[:2] for line in cells(page, "//*[@class='totals']//tbody/tr")) == [
        ["A", "101"],
        ["B", "101"],
    ]
    assert page.get_element_by_id("unscored").text_content() == "Without scores: mt is missing (1)."
    assert "rasp" in [line[0] for line in cells(page, "//*[@id='words']//tbody/tr")]

    (word,) = page.xpath("//p[.=$mt]/span[@data-evidence]", mt=WRONG_SENSE["mt"])
    place, number, *_ = map(int, word.get("data-evidence").split())
    phrase, [(_, translations)] = json.loads(page.get_element_by_id("phrases").text)[number]
    assert (word.text, place, phrase) == ("rasp", 2, "zorna")
    assert "file" in [target for target, *_ in translations]

    client = MlflowClient()
    experiments = [experiment.experiment_id for experiment in client.search_experiments()]
    run = client.search_runs(experiments, "run_name = 'report'")[0]
    assert [file.path for file in client.list_artifacts(run.info.run_id)] == ["report.html"]


def test_spark_and_many_parts_give_the_same_page(scored, tmp_path, spark_runner, monkeypatch):
    assert spark_runner.context  # Once it has started, the command shares it.
    report(scored, tmp_path / "whole.html", "--segments", 20)
    monkeypatch.setattr("qe_spark.formats.chunks._FEWEST_ROWS", 50)
    monkeypatch.setattr("qe_spark.pipelines.report._CHUNKS_A_BUCKET", 1)
    page = report(scored, tmp_path / "parts.html", "--segments", 20, "--master", "local[2]")
    assert len(page.xpath("//*[@id='segments']//tbody/tr")) == 20
    whole, parts = (
        re.sub(' data-key="[^"]*"', "", (tmp_path / n).read_text()) for n in ("whole.html", "parts.html")
    )
    assert parts == whole


@pytest.mark.parametrize("content", ["", '{"source": "a"}\n', '{"source": "", "mt": ""}\n'])
def test_an_input_with_nothing_to_mark(content, toy_model, tmp_path):
    (job := tmp_path / "job.jsonl").write_text(content + '{"source": "a", "mt": null}\n' * bool(content))
    assert main(["score", str(job), "--model", str(toy_model), "--output", str(tmp_path / "out.jsonl")]) == 0
    page = report(tmp_path / "out.jsonl", tmp_path / "report.html")
    assert page.xpath("//dd")[0].text == ("2" if content else "0")
    assert main(["quote", str(tmp_path / "out.jsonl")]) == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--output", "report.pdf"], "End its name in .html"),
        (["--output", "earlier.html"], "--overwrite"),
        (["--output", "new.html", "--by", "client"], "no column 'client'"),
    ],
)
def test_refusals_leave_everything_as_it_was(options, message, scored, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("earlier.html").write_text("mine")
    assert main(["report", str(scored), *options]) == 1
    assert message in capsys.readouterr().err
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


def test_a_model_without_an_alignment_still_gives_evidence(toy_model, monkeypatch):
    monkeypatch.setattr(evidence, "group_names", lambda settings: ["sbi"])
    source, mt = tokenize(["", "vesu zorna"], "qaa"), tokenize(["rasp", "finds rasp"], "en")
    found = evidence.find_evidence(qe_spark.load(str(toy_model)), source, mt, mt.keys == mt.keys[0])
    assert {word: (place, phrases[0]) for word, (place, phrases) in found.words.items()} == {2: (1, "zorna")}
