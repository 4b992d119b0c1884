import csv
import gzip
import json

import openpyxl
import pyarrow.parquet as pq
import pytest

from qe_spark.errors import InputError, QeError
from qe_spark.formats import folders
from qe_spark.formats.output import check_output, check_replaceable, read_scored
from qe_spark.runner import LocalRunner

READABLE = ["out.parquet", "out.jsonl", "out.jsonl.gz", "out.csv", "out.tsv", "out.xlsx"]
FORMULAS = ["=1+1", "+a", "-a", "@a", " =a", "\t=a", "'=a", "{=a}", "<r>a</r>", '"a"', "http://example.com"]


@pytest.fixture
def segments(save, corpus):
    def segments(*records, **options):
        records = records or ({"source": "a dog", "mt": "ein Katze", "post_edit": "ein Hund ."},)
        return corpus(save("in.jsonl", "".join(json.dumps(record) + "\n" for record in records)), **options)

    return segments


@pytest.mark.parametrize("name", READABLE)
def test_converted_and_labelled_output_trains_like_its_input(segments, corpus, rows, write, name):
    record = {"source": "a", "mt": "ein Katze", "word_tags": [True, False], "hter": 0.5}
    read = segments(record, purpose="convert", tokenized=True)
    converted = write(read, name)
    assert rows(converted, "mt word_tags hter", "train") == [("ein Katze", [True, False], 0.5)]
    assert corpus(converted).tokenized
    labelled = write(read, name, bad={"Katze"}, lacking={"Katze"}, p_bad=1, overwrite=True)
    assert rows(labelled, "word_tags gap_tags hter", "train") == [
        ([False, True], [False, False, True], pytest.approx(0.3))
    ]
    assert corpus(labelled).tokenized


@pytest.mark.parametrize("name", READABLE)
def test_scores_are_never_taken_for_true_tags(segments, corpus, write, name):
    names = corpus(write(segments(), name, bad={"Katze"}), "train").schema.names
    assert not {"word_tags", "gap_tags", "hter"} & set(names)


@pytest.mark.parametrize("name", READABLE)
def test_an_empty_input_gives_an_empty_output(save, corpus, write, name):
    assert corpus(write(corpus(save("in.csv", "source,mt\n")), name, bad=set())).rows == 0


def test_many_parts_come_out_in_order(save, corpus, write):
    read = corpus(save("in.csv", "source,mt\n" + "a,b\n" * 45_000))
    lines = gzip.decompress(write(read, "out.csv.gz").read_bytes()).decode().splitlines()
    assert [line.partition(",")[0] for line in lines] == ["\ufeffid", *map(str, range(45_000))]
    assert pq.read_table(write(read, "out.parquet"))["id"].to_pylist() == list(range(45_000))


def test_spreadsheets_show_the_marks(segments, write):
    read = segments({"source": "a", "mt": "ein Katze"}, {"source": "a", "mt": None})
    with write(read, "out.csv", bad={"Katze"}, lacking={"ein"}).open(encoding="utf-8-sig") as file:
        first, second = csv.DictReader(file)
    assert (first["marked_mt"], first["hter"], first["word_p_bad"]) == ("ein‸ ⟦Katze⟧", "0.3", "0 0.8")
    assert (second["marked_mt"], second["status"]) == ("", "mt is missing")
    sheet = openpyxl.load_workbook(write(read, "out.xlsx", bad={"Katze"}), rich_text=True).active
    assert [cell.value for cell in sheet[1]][3:5] == ["marked_mt", "hter"]
    plain, bad = sheet["D2"].value
    assert (str(plain), bad.text, bad.font.b, sheet["E2"].value) == ("ein ", "⟦Katze⟧", True, 0.3)


def test_no_cell_runs_and_the_text_reads_back_unchanged(segments, write, rows):
    read = segments(
        *({"id": 10**17 + 1, "source": text, "mt": "a", "=x": [text], "n": -1} for text in FORMULAS)
    )
    for name in ("out.csv", "out.tsv", "out.xlsx"):
        assert rows(write(read, name), "id source n") == [(str(10**17 + 1), text, "-1") for text in FORMULAS]
    with write(read, "again.csv").open(encoding="utf-8-sig") as file:
        cells = {cell for row in csv.reader(file) for cell in row}
    assert {cell for cell in cells if cell.lstrip()[0] in "=+-@"} == {"-1"}
    assert all(
        cell.data_type != "f"
        for row in openpyxl.load_workbook(write(read, "again.xlsx")).active
        for cell in row
    )


def test_what_a_workbook_cannot_hold_is_refused(segments, write, tmp_path):
    with pytest.raises(QeError, match="mt of segment 1 has more than the 32,767"):
        write(segments({"source": "a", "mt": "b" * 40_000}), "out.xlsx")
    with pytest.raises(QeError, match="do not fit on a sheet"):
        check_output(str(tmp_path / "out.xlsx"), False, rows=2_000_000)
    assert not (tmp_path / "out.xlsx").exists()


def test_wmt_tags_and_submission(segments, write):
    read = segments({"source": "a", "mt": None}, {"source": "a", "mt": "ein Katze"}, source_lang="en")
    assert write(read, "out.tags", bad={"Katze"}).read_text() == "\nOK OK OK BAD OK\n"
    assert write(read, "out.hter", bad=set()).read_text() == "\n0.300000\n"
    with pytest.raises(QeError, match="no source_tags"):
        write(read, "out.source_tags", bad=set())
    details = {"target_lang": "de", "model_bytes": 900, "model_parameters": 70}
    folder = write(read, "out.wmt21", bad={"Katze"}, lacking={""}, details=details)
    assert (folder / "predictions_mt.txt").read_text() == (
        "900\n70\nen-de\tqe-spark\tMT\t1\t0\tein\tOK\nen-de\tqe-spark\tMT\t1\t1\tKatze\tBAD\n"
    )
    assert (folder / "predictions_gaps.txt").read_text().splitlines()[
        2
    ] == "en-de\tqe-spark\tGAP\t1\t0\tgap\tBAD"
    assert not (folder / "predictions_src.txt").exists()


@pytest.mark.parametrize("name", ["out.parquet", "out.jsonl"])
def test_an_earlier_output_is_replaced_only_on_request(segments, write, rows, name):
    write(segments(), name)
    with pytest.raises(QeError, match="--overwrite"):
        write(segments(), name)
    assert rows(write(segments({"source": "new", "mt": "neu"}), name, overwrite=True)) == [("new", "neu")]


def test_overwrite_spares_inputs_and_other_peoples_files(segments, corpus, write, save, tmp_path):
    (tmp_path / "link.jsonl").symlink_to("in.jsonl")
    earlier = write(segments(), "out.parquet")
    for read, name in (
        (segments(), "in.jsonl"),
        (segments(), "link.jsonl"),
        (corpus(earlier), "out.parquet"),
    ):
        with pytest.raises(QeError, match="is part of the input"):
            write(read, name, overwrite=True)
    for stray in (
        save("out.parquet/notes.txt", "mine"),
        save("theirs.parquet/part-000000.parquet", "theirs"),
    ):
        with pytest.raises(QeError, match=f"holds {stray.name}, which is no earlier output"):
            write(segments(), stray.parent.name, overwrite=True)
        assert stray.exists()


def test_a_folder_may_go_into_an_empty_one_but_never_over_a_file(save, tmp_path):
    (tmp_path / "model").mkdir()
    check_replaceable(str(tmp_path / "model"), overwrite=False)
    with folders.new_folder(str(tmp_path / "model"), {}) as draft:
        folders.storage.write_bytes(f"{draft}/weights", b"1")
    with pytest.raises(QeError, match="--overwrite"):
        check_replaceable(str(tmp_path / "model"), overwrite=False)
    with pytest.raises(QeError, match="is a file, and this output is a folder"):
        check_replaceable(str(save("notes", "mine")), overwrite=True)


def test_an_earlier_output_survives_a_failure(segments, write, rows, tmp_path, monkeypatch):
    def disk_full(source, destination):
        folders.storage.write_bytes(destination, b"half")
        raise OSError("No space left on device")

    earlier = write(segments(), "out.parquet")
    monkeypatch.setattr(folders, "copy_file", disk_full)
    with pytest.raises(OSError, match="No space"):
        write(segments({"source": "new", "mt": "neu"}), "out.parquet", overwrite=True)
    assert rows(earlier) == [("a dog", "ein Katze")]
    assert not list(tmp_path.glob(".out*"))


@pytest.mark.parametrize("name", ["out", "out.tmx", "out.parquet.gz"])
def test_a_name_must_show_a_format(tmp_path, name):
    with pytest.raises(QeError, match="no output format"):
        check_output(str(tmp_path / name), False)


def test_only_scored_output_is_read_as_such(segments, write, tmp_path):
    for name in ("out.parquet", "out.jsonl"):
        scored = read_scored(
            str(write(segments(), name, bad={"Katze"})), LocalRunner(), str(tmp_path / ".work")
        )
        assert [word["bad"] for word in scored.read()["words"][0].as_py()] == [False, True]
    with pytest.raises(InputError, match="not the .parquet or .jsonl output"):
        read_scored(str(tmp_path / "in.jsonl"), LocalRunner(), str(tmp_path / ".work"))
