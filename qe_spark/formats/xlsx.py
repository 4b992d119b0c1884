"""Excel workbooks: every visible sheet that has a header, with each cell as the text that it shows."""

import datetime
import io
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, islice
from typing import Any

import openpyxl
import pyarrow as pa
from openpyxl.utils.escape import unescape

from qe_spark.errors import InputError
from qe_spark.formats import sheets
from qe_spark.formats.lines import open_bytes
from qe_spark.formats.options import Piece, ReadOptions
from qe_spark.formats.sheets import HEAD_ROWS, Row
from qe_spark.progress import note


def read(piece: Piece, options: ReadOptions) -> Iterator[pa.Table]:
    location = piece.input.location
    with open_sheets(location, options.sheet) as workbook:
        heads = {name: list(islice(rows, HEAD_ROWS)) for name, rows in workbook.items()}
        headers = {name: sheets.find_header(head, options, location) for name, head in heads.items()}
        usable = {name: index for name, index in headers.items() if index is not None}
        if not usable:
            raise sheets.no_header(list(chain(*heads.values())), options, location)
        for name, head in heads.items():
            if name not in usable:
                if head:
                    note(f"{location}: the sheet {name!r} is not read, as it has no source and mt columns")
                continue
            (_, header), *rest = head[usable[name] :]
            for table in sheets.to_tables(
                header, chain(rest, workbook[name]), options, location, is_text=False
            ):
                is_named = len(usable) > 1 and "sheet" not in table.column_names
                yield (
                    table.append_column("sheet", pa.array([name] * len(table), pa.string()))
                    if is_named
                    else table
                )


@contextmanager
def open_sheets(location: str, wanted: str | None) -> Iterator[dict[str, Iterator[Row]]]:
    """The rows of the wanted sheet, or of each visible one."""
    with open_bytes(location) as stream, warnings.catch_warnings(action="ignore", category=UserWarning):
        try:
            workbook = openpyxl.load_workbook(io.BytesIO(stream.read()), read_only=True, data_only=True)
            if wanted and wanted not in workbook.sheetnames:
                raise InputError(f"{location}: no sheet {wanted!r} (found: {', '.join(workbook.sheetnames)})")
            chosen = (
                [workbook[wanted]]
                if wanted
                else [s for s in workbook.worksheets if s.sheet_state == "visible"]
            )
            yield {sheet.title: _rows(sheet) for sheet in chosen}
        except (zipfile.BadZipFile, zlib.error, KeyError, SyntaxError, ValueError) as error:
            raise InputError(
                f"{location}: not a readable .xlsx workbook ({error}). Save it again, without a password"
            ) from error


def _rows(sheet: Any) -> Iterator[Row]:
    # Some programs declare a sheet to be smaller than it is.
    sheet.reset_dimensions()
    for number, cells in enumerate(sheet.iter_rows(), 1):
        texts = [_shown(cell) for cell in cells]
        if not sheets.is_empty(texts):
            yield number, texts


def _shown(cell: Any) -> str | None:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, str):
        return None if cell.data_type == "e" else unescape(value).replace("\r\n", "\n")
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    if not isinstance(value, int | float):
        return str(value)
    if fixed := re.fullmatch(r"(0+)(\.0+)?(%?)", cell.number_format or ""):
        decimals = len(fixed[2] or ".") - 1
        width = len(fixed[1]) + len(fixed[2] or "")
        return f"{value * 100 if fixed[3] else value:0{width}.{decimals}f}{fixed[3]}"
    return str(value) if isinstance(value, int) else f"{value:.15g}"
