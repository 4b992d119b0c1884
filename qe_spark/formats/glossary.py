"""A glossary as pairs of terms, from a term base or from two columns that need no header."""

from collections.abc import Iterator
from itertools import chain, islice

import pyarrow as pa
import pyarrow.compute as pc

from qe_spark.errors import InputError
from qe_spark.formats import delimited, sheets
from qe_spark.formats.columns import check_texts, missing_column
from qe_spark.formats.inputs import find_inputs
from qe_spark.formats.options import Input, Piece, ReadOptions
from qe_spark.formats.sheets import HEAD_ROWS, Row
from qe_spark.formats.staging import read_piece

_SCHEMA = pa.schema({"source": pa.string(), "target": pa.string()})


def read_glossary(location: str, source_lang: str | None = None, target_lang: str | None = None) -> pa.Table:
    """The entries that have both a `source` and a `target`."""
    options = ReadOptions(source_lang=source_lang, target_lang=target_lang)
    tables = [_SCHEMA.empty_table()]
    for found in find_inputs(location):
        for table in map(check_texts, _tables(found, options)):
            if role := next((name for name in ("source", "mt") if name not in table.column_names), None):
                raise missing_column(role, table.column_names, options, found.location)
            for row in table.filter(table["_status"].is_valid()).slice(0, 1).to_pylist():
                raise InputError(f"{found.location}:{row['_line']}: {row['_status']}")
            tables.append(
                pa.table([pc.utf8_trim_whitespace(table[n]) for n in ("source", "mt")], _SCHEMA.names)
            )
    pairs = pa.concat_tables(tables).filter((pc.field("source") != "") & (pc.field("target") != ""))
    if not len(pairs):
        raise InputError(f"{location}: no entry has both a term and its translation")
    return pairs


def _tables(found: Input, options: ReadOptions) -> Iterator[pa.Table]:
    if found.format == "delimited" and not delimited.find_layout(found.location, options):
        layout = delimited.settle_quoting(delimited.likeliest_layout(found.location), options)
        yield from _two_columns(layout.rows(), found.location)
        return
    if found.format == "xlsx":
        from qe_spark.formats.xlsx import open_sheets

        with open_sheets(found.location, None) as workbook:
            heads = {name: list(islice(rows, HEAD_ROWS)) for name, rows in workbook.items()}
            if all(sheets.find_header(head, options, found.location) is None for head in heads.values()):
                for name, head in heads.items():
                    yield from _two_columns(chain(head, workbook[name]), found.location)
                return
    yield from read_piece(Piece(found), options)


def _two_columns(rows: Iterator[Row], location: str) -> Iterator[pa.Table]:
    def checked() -> Iterator[Row]:
        for line, cells in rows:
            if not sheets.is_empty(cells[2:]):
                raise InputError(
                    f"{location}:{line}: more than two columns. Head the two with the terms "
                    "`source` and `target`, or with their language codes"
                )
            yield line, cells

    return sheets.to_tables(["source", "mt"], checked(), ReadOptions(), location, is_text=False)
