"""Rows of cells as people lay them out: title rows, empty rows, and headers in their own words."""

import re
from collections.abc import Iterable, Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from qe_spark.errors import InputError
from qe_spark.formats.columns import find_roles, missing_column, shield_hidden
from qe_spark.formats.options import BLOCK_ROWS, ReadOptions

# A row's line or number, and its cells. None is a cell that shows a spreadsheet's error.
Row = tuple[int, Sequence[str | None]]

# The header is looked for in this many rows.
HEAD_ROWS = 50
# What a spreadsheet would run as a formula, also behind the apostrophes that keep it from doing so.
FORMULA = r"'*(\s*[=+\-@＝＋－＠]|[\t\r])"
# A file with one of these columns was written by us, and so has such apostrophes added.
_OUR_COLUMNS = {"tokenized", "marked_mt"}


def is_empty(cells: Sequence[str | None]) -> bool:
    return None not in cells and not "".join(cells).strip()  # type: ignore[arg-type]


def header_names(cells: Sequence[str | None]) -> list[str]:
    return [" ".join((cell or "").split()) for cell in cells]


def find_header(head: Sequence[Row], options: ReadOptions, where: str) -> int | None:
    """The index of the first row that names a source and a translation."""
    for index, (line, cells) in enumerate(head):
        roles = find_roles(header_names(cells), options, f"{where}:{line}")
        if "source" in roles and ("mt" in roles or "post_edit" in roles):
            return index
    return None


def no_header(head: Sequence[Row], options: ReadOptions, where: str) -> InputError:
    """Describes the row that is most like a header."""
    rows = [(line, list(filter(None, header_names(cells)))) for line, cells in head] or [(1, [])]
    line, names = max(rows, key=lambda row: (len(find_roles(row[1], options, where)), min(len(row[1]), 2)))
    role = "mt" if "source" in find_roles(names, options, where) else "source"
    return missing_column(role, names, options, f"{where}:{line}")


def to_tables(
    header: Sequence[str | None], rows: Iterable[Row], options: ReadOptions, where: str, is_text: bool
) -> Iterator[pa.Table]:
    """Every cell stays text. In a text file, a row of another width may have its cells misplaced."""
    names = header_names(header)
    roles = {role: names.index(name) for role, name in find_roles(names, options, where).items()}
    texts = [index for role, index in roles.items() if role != "id"]
    fewest = 1 + max(roles["source"], roles.get("mt", 0))
    block: list[tuple[int, Sequence[str | None], str | None]] = []
    for line, cells in rows:
        if is_empty(cells) or cells == header:
            continue
        status = None
        if is_text and len(cells) > len(names) and not is_empty(cells[len(names) :]):
            status = "more cells than the header"
        elif is_text and len(cells) < fewest:
            status = "fewer cells than the header"
        elif None in cells and any(cells[index] is None for index in texts if index < len(cells)):
            status = "a cell holds a formula's error"
        block.append((line, cells, status))
        if len(block) == BLOCK_ROWS:
            yield _table(names, block, roles, is_text)
            block = []
    yield _table(names, block, roles, is_text)


def _table(names: list[str], block: list, roles: dict[str, int], is_text: bool) -> pa.Table:
    width = max([len(names), *(len(cells) for _, cells, _ in block)])
    padded = [
        cells if len(cells) == width else [*cells, *[""] * (width - len(cells))] for _, cells, _ in block
    ]
    columns, titles = [], []
    for index, values in enumerate(zip(*padded, strict=True) if block else [()] * width):
        name = names[index] if index < len(names) else ""
        column = pa.array(values, pa.string())
        if is_text and _OUR_COLUMNS.intersection(names):
            column = pc.replace_substring_regex(column, f"^'({FORMULA})", r"\1")
            name = re.sub(f"^'({FORMULA})", r"\1", name)
        if index == roles.get("post_edit") or name == "raw_mt":
            column = pc.if_else(pc.equal(pc.utf8_trim_whitespace(column), ""), None, column)
        if name or not is_empty(values):
            columns.append(column)
            titles.append(name or f"column_{index + 1}")
    table = shield_hidden(pa.table(columns, names=titles))
    table = table.append_column("_line", pa.array([line for line, _, _ in block], pa.int64()))
    return table.append_column("_status", pa.array([status for _, _, status in block], pa.string()))
