"""Runs the commands of docs/guide.md as they are written, on synthetic files."""

import re
import shlex
from pathlib import Path
from xml.sax.saxutils import escape

import openpyxl
from lxml import etree

from qe_spark.cli import main
from qe_spark.synthetic import SOURCE_LANG, TARGET_LANG, synthetic_post_edits

GUIDE = (Path(__file__).resolve().parents[1] / "docs" / "guide.md").read_text("utf-8")


def write_job(name, rows, target):
    units = "".join(
        f'<trans-unit id="{number}"><source>{escape(row["source"])}</source>'
        f'<target state="translated">{escape(row[target])}</target></trans-unit>\n'
        for number, row in enumerate(rows)
    )
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(
        '<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2"><file original="job.txt" '
        f'datatype="plaintext" source-language="{SOURCE_LANG}" target-language="{TARGET_LANG}">'
        f"<body>{units}</body></file></xliff>"
    )


def write_memory(name, rows):
    units = "".join(
        f'<tu><tuv xml:lang="{SOURCE_LANG}"><seg>{escape(row["source"])}</seg></tuv>'
        f'<tuv xml:lang="{TARGET_LANG}"><seg>{escape(row["post_edit"])}</seg></tuv></tu>\n'
        for row in rows
    )
    Path(name).write_text(f'<tmx version="1.4"><header srclang="{SOURCE_LANG}"/><body>{units}</body></tmx>')


def test_the_guide_leads_to_marks_a_review_list_a_report_and_a_price(
    tmp_path, monkeypatch, capsys, spark_runner
):
    assert spark_runner.context  # Once it has started, the commands share it.
    monkeypatch.chdir(tmp_path)
    rows = synthetic_post_edits(1_900).to_pylist()
    new = rows[:100]
    write_memory("memory.tmx", rows[100:300])
    for target, folder, name in (("mt", "mt", "new-job.xlf"), ("post_edit", "final", "new-job.final.xlf")):
        write_job(name, new, target)
        write_job(f"last-year/{folder}/spring.xlf", rows[300:1_000], target)
        write_job(f"last-year/{folder}/autumn.xlf", rows[1_000:], target)
    Path("rates.yaml").write_text(re.search("```yaml\n(.*?)```", GUIDE, re.DOTALL)[1])

    for line in "".join(re.findall("```sh\n(.*?)```", GUIDE, re.DOTALL)).splitlines():
        program, *arguments = shlex.split(line)
        assert program == "qe-spark"
        assert main(arguments) == 0, line
    shown = capsys.readouterr().out

    targets = etree.parse("new-job.marked.xlf").findall(".//{*}target")
    assert ["".join(target.itertext()) for target in targets] == [row["mt"] for row in new]
    assert "rasp" in {mark.text for target in targets for mark in target}
    header, *lines = openpyxl.load_workbook("review.xlsx").active.values
    decisions = [line[header.index("triage")] for line in lines]
    accepted = [row for row, decision in zip(new, decisions, strict=True) if decision == "accept"]
    assert sum(row["mt"] != row["post_edit"] for row in accepted) < 0.3 * len(accepted)
    assert '["memory_table",[["file",' in Path("report.html").read_text("utf-8")
    assert "⟦" in shown
    assert re.search(r"Price at 0.12 EUR a word: [\d.]+ \(95% range", shown)
    assert "Back-test on 100 post-edited segments" in shown
