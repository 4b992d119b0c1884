"""Results as CSV, TSV or a workbook: marks that can be read in the text, and no cell that runs."""

import csv
import io
import json
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from qe_spark import storage
from qe_spark.errors import QeError
from qe_spark.formats.columns import MARK_COLUMNS, put
from qe_spark.formats.json_text import JSON, dump, is_text
from qe_spark.formats.marks import Mark, bad_marks, has_marks, mark_field
from qe_spark.formats.sheets import FORMULA
from qe_spark.formats.tags import PROBABILITIES, TAG_COLUMNS, TAGS, tag_lines

EXCEL_ROWS = 1_048_575
_EXCEL_CHARACTERS = 32_767
_EXCEL_DIGITS = 15
_MARKED = {"marked_mt": ("mt", "words", "gaps"), "marked_source": ("source", "source_words")}
_FIRST_COLUMNS = ("id", "source", "mt", "marked_mt", "hter", "triage", "status")
_MARK = re.compile("(⟦[^⟧]*⟧|‸)")


def flatten(table: pa.Table, predicted: bool) -> pa.Table:
    """Only text, numbers and booleans. Bad words become ⟦words⟧, and a gap that lacks words ‸."""
    if has_marks(table.schema):
        table = _without_marks(table, predicted)
    return pa.table(
        [_flat(table[name].combine_chunks(), name) for name in table.column_names], table.column_names
    )


def encode_text(table: pa.Table, separator: str, with_header: bool) -> bytes:
    """With the byte order mark and the line ends that Excel expects."""
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator)
    if with_header:
        # A quoted header shows any reader of a TSV file that quotation marks enclose its cells.
        text.write("\ufeff")
        quoting: Any = csv.QUOTE_ALL if separator == "\t" else csv.QUOTE_MINIMAL
        csv.writer(text, delimiter=separator, quoting=quoting).writerow(_inert(pa.array(table.column_names)))
    writer.writerows(zip(*map(_inert, table.columns), strict=True))
    return text.getvalue().encode()


def write_workbook(tables: Iterable[pa.Table], location: str) -> None:
    import xlsxwriter

    with tempfile.TemporaryDirectory() as folder:
        draft = Path(folder, "draft.xlsx")
        settings = {"constant_memory": True, "tmpdir": folder, "use_zip64": True, "nan_inf_to_errors": True}
        with xlsxwriter.Workbook(draft, settings) as workbook:
            sheet = _Sheet(workbook, location)
            for table in tables:
                sheet.append(table)
        with draft.open("rb") as content, storage.create(location) as stream:
            shutil.copyfileobj(content, stream)


class _Sheet:
    def __init__(self, workbook: Any, location: str) -> None:
        self.sheet, self.location, self.row = workbook.add_worksheet("segments"), location, 0
        self.heading = workbook.add_format({"bold": True, "bottom": 1})
        self.prose = workbook.add_format({"text_wrap": True, "valign": "top", "num_format": "@"})
        self.plain = workbook.add_format({"valign": "top"})
        self.bad = workbook.add_format({"bold": True, "font_color": "#B00020"})

    def append(self, table: pa.Table) -> None:
        names = table.column_names
        if not self.row:
            for index, name in enumerate(names):
                is_prose = name in ("source", "mt", "post_edit", "raw_mt", *_MARKED)
                self.sheet.set_column(index, index, *((50, self.prose) if is_prose else (14, self.plain)))
                self._write_text(index, name, "the header", self.heading)
            self.sheet.freeze_panes(1, 0)
            self.row = 1
        for values in zip(*(column.to_pylist() for column in table.columns), strict=True):
            for index, value in enumerate(values):
                if isinstance(value, bool):
                    self.sheet.write_boolean(self.row, index, value)
                elif isinstance(value, float) or (isinstance(value, int) and abs(value) < 10**_EXCEL_DIGITS):
                    self.sheet.write_number(self.row, index, value)
                elif value:
                    self._write_text(index, str(value), names[index])
            self.row += 1
        self.sheet.autofilter(0, 0, self.row - 1, len(names) - 1)

    def _write_text(self, index: int, text: str, name: str, *style: Any) -> None:
        if len(text) > _EXCEL_CHARACTERS:
            raise QeError(
                f"{self.location}: {name} of segment {self.row:,} has more than the {_EXCEL_CHARACTERS:,} "
                "characters that a cell holds. Write .csv, .jsonl or .parquet"
            )
        runs = list(filter(None, _MARK.split(text))) if name in _MARKED else [text]
        # XlsxWriter would take such a string for its own markup.
        if len(runs) == 1 and text.startswith("<r>"):
            runs = [text[0], text[1], text[2:]]
        if len(runs) == 1:
            self.sheet.write_string(self.row, index, text, *style)
            return
        styled = [part for run in runs for part in ((self.bad, run) if _MARK.fullmatch(run) else (run,))]
        if self.sheet.write_rich_string(self.row, index, *styled, *style):
            self.sheet.write_string(self.row, index, text, *style)


def _without_marks(table: pa.Table, predicted: bool) -> pa.Table:
    flat = table.drop_columns([name for name in MARK_COLUMNS if name in table.column_names])
    for name, (text, *columns) in _MARKED.items():
        marked = list(map(_marked, table[text].to_pylist(), bad_marks(table, *columns)))
        flat = put(flat, name, pa.array(marked, pa.string()))
    if predicted:
        chances = mark_field(table, "words", "p_bad")
        rounded = pc.round(chances.values.cast(pa.float64()), 2).cast(pa.string())
        lists = pa.ListArray.from_arrays(
            pa.array(chances.offsets.to_numpy()), rounded, mask=chances.is_null()
        )
        flat = put(flat, PROBABILITIES, pc.binary_join(lists, " "))
    for tags, marks in zip(TAG_COLUMNS, MARK_COLUMNS, strict=True):
        if not predicted and has_marks(table.schema, marks):
            flat = put(flat, tags, mark_field(table, marks, "bad").cast(TAGS))
    first = [name for name in _FIRST_COLUMNS if name in flat.column_names]
    return flat.select(first + [name for name in flat.column_names if name not in first])


def _marked(text: str | None, marks: list[Mark]) -> str | None:
    def pieces(text: str) -> Iterator[str]:
        done = 0
        for start, end, _ in marks:
            yield text[done:start] + (f"⟦{text[start:end]}⟧" if end > start else "‸")
            done = end
        yield text[done:]

    return None if text is None else "".join(pieces(text))


def _flat(values: pa.Array, name: str) -> pa.Array:
    kind = values.type
    if name in TAG_COLUMNS and kind == TAGS:
        return tag_lines(values)
    if kind == pa.float32():
        # By way of its shortest digits, so that 0.3 does not become 0.30000001192092896.
        return values.cast(pa.string()).cast(pa.float64())
    if is_text(kind) or pa.types.is_integer(kind) or kind in (pa.float64(), pa.bool_()):
        return values
    texts = (values.storage if kind == JSON else dump(values)).to_pylist()
    return pa.array([_unquoted(text or "null") for text in texts], pa.string())


def _unquoted(text: str) -> str | None:
    if text.startswith('"'):
        return json.loads(text).encode(errors="replace").decode()
    return None if text == "null" else text


def _inert(values: pa.Array | pa.ChunkedArray) -> list:
    """An apostrophe before a formula makes a spreadsheet show it as text."""
    if is_text(values.type):
        values = pc.replace_substring_regex(values.cast(pa.string()), f"^({FORMULA})", r"'\1")
    return list(values.to_pylist())
