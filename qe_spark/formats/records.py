"""Rows from a reader that works one segment at a time, gathered into tables."""

from collections.abc import Iterable, Iterator
from itertools import islice

import pyarrow as pa

from qe_spark.formats.options import BLOCK_ROWS

_TYPES = {"_line": pa.int64(), "locked": pa.bool_()}


def to_tables(rows: Iterable[tuple], names: tuple[str, ...]) -> Iterator[pa.Table]:
    """At least one table, so that a file without segments still has its columns."""
    rows = iter(rows)
    while True:
        block = list(islice(rows, BLOCK_ROWS))
        columns = zip(*block, strict=True) if block else [()] * len(names)
        arrays = [
            pa.array(values, _TYPES.get(n, pa.string())) for n, values in zip(names, columns, strict=True)
        ]
        yield pa.table(arrays, names=names)
        if len(block) < BLOCK_ROWS:
            return


def visible_text(text: str | None) -> str | None:
    """None for a side of a segment that holds only white space."""
    return text if text and not text.isspace() else None
