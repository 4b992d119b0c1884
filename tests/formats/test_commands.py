"""The real `score` and `label` with translators' files on both sides."""

import json

from lxml import etree

from qe_spark.cli import main
from qe_spark.formats.xliff_writer import ITS


def test_a_job_comes_back_with_the_marks_of_its_scores(toy_data, toy_model, xliff, tmp_path, rows):
    records = map(json.loads, (toy_data / "test.jsonl").read_text().splitlines()[:30])
    unit = '<trans-unit id="{0}"><source>{source}</source><target><g id="1">{mt}</g></target></trans-unit>'
    job = xliff("".join(unit.format(number, **record) for number, record in enumerate(records)), target="en")
    job.write_text(job.read_text().replace("en-US", "qaa"))
    for name in ("marked.xlf", "scored.parquet"):
        assert not main(["score", str(job), "--model", str(toy_model), "--output", str(tmp_path / name)])
    scored = rows(tmp_path / "scored.parquet", "words")
    flagged = [word["text"] for (words,) in scored for word in words if word["bad"]]
    marked = etree.parse(tmp_path / "marked.xlf")
    assert flagged
    assert (
        marked.xpath("//*[@its:locQualityIssueType='mistranslation']/text()", namespaces={"its": ITS})
        == flagged
    )
    assert rows(tmp_path / "marked.xlf") == rows(job)


def test_labels_can_be_trained_on(save, tmp_path, rows):
    sheet = save("in.csv", "src;target;pe\na dog.;ein Katze.;ein Hund.\n")
    languages = ["--source-lang", "en", "--target-lang", "de"]
    assert not main(["label", str(sheet), *languages, "--output", str(tmp_path / "out.jsonl")])
    assert rows(tmp_path / "out.jsonl", "word_tags tokenized", "train") == [([False, True, False], False)]
