"""CSV and TSV with any common separator, whether quotation marks enclose cells or are only text."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import pyarrow as pa

from qe_spark.errors import InputError
from qe_spark.formats import sheets
from qe_spark.formats.lines import text_lines
from qe_spark.formats.options import Piece, ReadOptions
from qe_spark.formats.sheets import HEAD_ROWS, Row

_SEPARATORS = "\t;,|"
# A longer cell than any segment may be, so that its row is refused and not the file.
_CELL_LIMIT = 1 << 26


@dataclass(frozen=True)
class Layout:
    location: str
    separator: str
    quoted: bool = True
    # Whether a space follows each separator, as in a file that was typed.
    spaced: bool = False
    # The lines above the header.
    skipped: int = 0

    def lines(self) -> Iterator[str]:
        return islice(text_lines(self.location, newline=None), self.skipped, None)

    def rows(self, strict: bool = True) -> Iterator[tuple[int, list[str]]]:
        csv.field_size_limit(_CELL_LIMIT)
        quoting: Any = csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE
        reader = csv.reader(
            self.lines(),
            delimiter=self.separator,
            quoting=quoting,
            skipinitialspace=self.spaced,
            strict=strict,
        )
        line = self.skipped + 1
        try:
            for cells in reader:
                yield line, cells
                line = self.skipped + reader.line_num + 1
        except csv.Error:
            raise InputError(
                f"{self.location}:{line}: a cell opens with a quotation mark but does not close with one. "
                "If the marks are only text, give --no-quoted"
            ) from None

    def head(self) -> list[Row]:
        return list(islice(self.rows(strict=False), HEAD_ROWS))


def read(piece: Piece, options: ReadOptions) -> Iterator[pa.Table]:
    location = piece.input.location
    layout = find_layout(location, options)
    if not layout:
        raise sheets.no_header(likeliest_layout(location).head(), options, location)
    rows = settle_quoting(layout, options).rows()
    return sheets.to_tables(next(rows)[1], rows, options, location, is_text=True)


def find_layout(location: str, options: ReadOptions) -> Layout | None:
    """The layout under which some early row is a header."""
    found = []
    for separator in _SEPARATORS:
        layout = Layout(location, separator)
        head = list(islice(replace(layout, quoted=False).rows(), HEAD_ROWS))
        # A title may open a quotation that never ends, and a header's cell may hold a line break.
        for rows in (layout.head(), head):
            if (index := sheets.find_header(rows, options, location)) is not None:
                line, cells = rows[index]
                spaced = separator != "\t" and all(cell.startswith(" ") for cell in cells[1:] if cell)
                found.append(replace(layout, spaced=spaced, skipped=line - 1))
                break
    return min(found, key=lambda layout: layout.skipped, default=None)


def likeliest_layout(location: str) -> Layout:
    """Without a header: the separator that cuts the most rows into the same number of cells."""

    def regular_rows(layout: Layout) -> int:
        widths = Counter(len(cells) for _, cells in layout.head() if len(cells) > 1)
        return max(widths.values(), default=0)

    return max((Layout(location, separator) for separator in _SEPARATORS), key=regular_rows)


def settle_quoting(layout: Layout, options: ReadOptions) -> Layout:
    """CSV is quoted. Tab-separated files come both ways, so the whole file has to show which it is."""
    if options.quoted is not None:
        return replace(layout, quoted=options.quoted)
    if layout.separator != "\t":
        return layout
    plain = replace(layout, quoted=False)
    signs = _quoting_signs(plain)
    if "opens" not in signs:
        return plain
    if "header" in signs:
        return layout
    rows = layout.rows()
    try:
        width = len(next(rows)[1])
        misfits = sum(len(cells) != width and not sheets.is_empty(cells) for _, cells in rows)
    except InputError:
        return layout if "doubled" in signs and "bare" not in signs else plain
    if misfits != signs["misfits"]:
        return layout if misfits < signs["misfits"] else plain
    if ("doubled" in signs) != ("bare" in signs):
        return layout if "doubled" in signs else plain
    if "needless" in signs and "doubled" not in signs:
        return plain
    raise InputError(
        f"{layout.location}:{signs['opens']}: a cell starts with a quotation mark, which may enclose it "
        "or be part of its text. Give --quoted if a spreadsheet saved the file, or else --no-quoted"
    )


def _quoting_signs(plain: Layout) -> dict[str, int]:
    """The first line that shows each sign, and how many rows are not as wide as the header."""
    signs, width = {"misfits": 0}, 0
    for line, cells in plain.rows():
        width = width or len(cells)
        signs["misfits"] += len(cells) != width and not sheets.is_empty(cells)
        for cell in (cell for cell in cells if '"' in cell):
            if cell.startswith('"'):
                signs.setdefault("opens", line)
            if not re.fullmatch(r'"(?:[^"]|"")*+"', cell):
                # A writer that quotes would have enclosed this cell, unless it is a part of a larger one.
                sign = (
                    "part"
                    if cell.replace('""', "").count('"') == 1 and '"' in (cell[0], cell[-1])
                    else "bare"
                )
            elif line == plain.skipped + 1 and all(other[:1] in '"' for other in cells):
                sign = "header"
            else:
                # Excel also encloses a cell for the sake of a comma or a semicolon.
                sign = (
                    "doubled"
                    if '"' in cell[1:-1]
                    else "comma"
                    if re.search("[,;]|^..$", cell)
                    else "needless"
                )
            signs.setdefault(sign, line)
    return signs
