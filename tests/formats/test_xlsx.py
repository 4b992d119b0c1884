import datetime

import pytest
import xlsxwriter

from qe_spark.errors import InputError


@pytest.fixture
def workbook(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "in.xlsx") as book:
        book.add_worksheet("Read me").write("A1", "Fill in the other sheets")
        first = book.add_worksheet("Web")
        first.write("A1", "Job 7")
        first.write_row("B3", ["ID", "Source\ntext", "Target"])
        first.write_row("B4", [1, "None", "007"])
        first.write_row("B6", [2, "a\r\nb\x0b", 2.5])
        first.write("B7", 3, book.add_format({"num_format": "000"}))
        first.write("C7", 0.05, book.add_format({"num_format": "0%"}))
        first.write("D7", datetime.date(2024, 1, 2), book.add_format({"num_format": "dd/mm/yy"}))
        first.write_row("B8", [4, "- item"])
        first.write_formula("D8", "=-item", value="#NAME?")
        for name in ("App", "Old"):
            sheet = book.add_worksheet(name)
            sheet.write_row("A1", ["mt", "src"])
            sheet.write_row("A2", [name, "x"])
        sheet.hide()
    return tmp_path / "in.xlsx"


def test_each_visible_sheet_is_read_as_it_shows(workbook, rows, capsys):
    assert rows(workbook, "sheet _line id source mt _status") == [
        ("Web", 4, "1", "None", "007", None),
        ("Web", 6, "2", "a\nb\x0b", "2.5", None),
        ("Web", 7, "003", "5%", "2024-01-02", None),
        ("Web", 8, "4", "- item", None, "a cell holds a formula's error"),
        ("App", 2, None, "x", "App", None),
    ]
    assert "'Read me' is not read" in capsys.readouterr().err


def test_a_sheet_can_be_named(workbook, rows):
    assert rows(workbook, sheet="Old") == [("x", "Old")]
    with pytest.raises(InputError, match="no sheet 'New'"):
        rows(workbook, sheet="New")


def test_what_is_no_workbook_is_refused(save, rows):
    with pytest.raises(InputError, match="in.xlsx: not a readable .xlsx workbook"):
        rows(save("in.xlsx", "source,mt"))
