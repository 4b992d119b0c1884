"""Parquet, a few thousand rows at a time however large its row groups are."""

from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from qe_spark import storage
from qe_spark.errors import InputError
from qe_spark.formats.columns import shield_hidden
from qe_spark.formats.options import BLOCK_BYTES, BLOCK_ROWS, Input, Piece, ReadOptions

# In a table's metadata: the row group that it is the whole of, and so can be read from again.
ROW_GROUP = b"row_group"
# Smaller row groups are staged together, as opening a file of thousands of them is slow.
_IN_PLACE_ROWS = 1_000


def read(piece: Piece, options: ReadOptions) -> Iterator[pa.Table]:
    """The row groups that start in the piece. A row's `_line` is its number in the file, from 1."""
    with _open(piece.input.location) as file:
        if not piece.start and not file.metadata.num_rows:
            yield _with_context(file.schema_arrow.empty_table(), piece.input, 0)
        groups = [file.metadata.row_group(index) for index in range(file.num_row_groups)]
        first_rows = np.cumsum([0] + [group.num_rows for group in groups])
        starts = [group.column(0).data_page_offset for group in groups]
        mine = [i for i, start in enumerate(starts) if piece.start <= start < (piece.end or np.inf)]
        if all(_fits(groups[index]) for index in mine):
            for index in mine:
                table = _with_context(_read_group(file, index), piece.input, first_rows[index])
                yield table.replace_schema_metadata({ROW_GROUP: f"{index} {first_rows[index]}"})
            return
        row = first_rows[mine[0]]
        row_bytes = max(groups[index].total_byte_size // max(groups[index].num_rows, 1) for index in mine)
        rows = max(1, min(BLOCK_ROWS, BLOCK_BYTES // (row_bytes + 1)))
        for batch in file.iter_batches(rows, mine, use_threads=False):
            yield _with_context(pa.table(batch), piece.input, row)
            row += len(batch)


def read_again(found: Input, row_group: bytes) -> pa.Table:
    index, first_row = map(int, row_group.split())
    with _open(found.location) as file:
        return _with_context(_read_group(file, index), found, first_row)


@contextmanager
def _open(location: str) -> Iterator[pq.ParquetFile]:
    system, path = storage.locate(location)
    try:
        with system.open_input_file(path) as stream:
            yield pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
    except (OSError, pa.ArrowInvalid) as error:
        raise InputError(f"{location}: cannot be read as Parquet: {error}") from error


def _fits(group: pq.RowGroupMetaData) -> bool:
    return bool(_IN_PLACE_ROWS <= group.num_rows <= BLOCK_ROWS and group.total_byte_size <= BLOCK_BYTES)


def _read_group(file: pq.ParquetFile, index: int) -> pa.Table:
    return file.read_row_group(index, use_threads=False)


def _with_context(table: pa.Table, found: Input, first_row: int) -> pa.Table:
    """Add row numbers, and the columns that a partitioned data set keeps in folder names."""
    table = shield_hidden(table).replace_schema_metadata(None)
    for folder in found.name.split("/")[:-1]:
        name, equals, value = map(unquote, folder.partition("="))
        if equals and name not in table.column_names:
            given = pa.scalar(None if value == "__HIVE_DEFAULT_PARTITION__" else value, pa.string())
            table = table.append_column(name, pa.repeat(given, len(table)))
    return table.append_column("_line", pa.array(np.arange(len(table)) + first_row + 1))
