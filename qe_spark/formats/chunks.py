"""Chunks: the runs of input rows that later tasks read, all in one schema."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np
import pyarrow as pa

from qe_spark.formats.columns import HIDDEN, TEXT_COLUMNS
from qe_spark.formats.json_text import JSON, json_column
from qe_spark.formats.options import BLOCK_BYTES, BLOCK_ROWS
from qe_spark.formats.staging import Block, Parser
from qe_spark.formats.tags import TAG_COLUMNS

# A task on fewer rows takes longer to start than to run.
_FEWEST_ROWS = 2_000


@dataclass(frozen=True)
class Span:
    """Some rows of a block."""

    block: Block
    start: int
    rows: int
    # What its line numbers lack: the lines of the file's earlier pieces.
    lines_before: int


@dataclass(frozen=True)
class Chunk:
    index: int
    first_row: int
    rows: int
    schema: pa.Schema
    spans: tuple[Span, ...]
    parser: Parser
    # The columns that the input lacks and that are made here: `id`, `file`.
    added: frozenset[str]

    def read(self) -> pa.Table:
        tables, row = [self.schema.empty_table()], self.first_row
        for span in self.spans:
            table = self.parser.load(span.block).slice(span.start, span.rows)
            columns = dict(zip(table.column_names, table.columns, strict=True))
            columns["_file"] = pa.repeat(span.block.input.location, span.rows)
            columns["_line"] = pa.array(table["_line"].to_numpy() + span.lines_before)
            if "id" in self.added:
                columns["id"] = pa.array(np.arange(row, row + span.rows))
            if "file" in self.added:
                columns.setdefault("file", pa.repeat(span.block.input.name, span.rows))
            arrays = [_conform(columns.get(field.name), field.type, span.rows) for field in self.schema]
            tables.append(pa.Table.from_arrays(arrays, schema=self.schema))
            row += span.rows
        return pa.concat_tables(tables[1:] or tables).combine_chunks()


def common_schema(types: Mapping[str, Sequence[pa.DataType]], huge: set[str]) -> pa.Schema:
    """One type for each column that changes no value. Our columns come first and the hidden ones last."""
    first = [name for name in ("id", *TEXT_COLUMNS, *TAG_COLUMNS) if name in types]
    names = [*first, *(name for name in types if name not in first and name not in HIDDEN)]
    fields = [(name, _common_type(types[name], name in huge)) for name in names]
    return pa.schema([*fields, *zip(HIDDEN, (pa.string(), pa.string(), pa.int64()), strict=True)])


def group_spans(spans: Sequence[Span], slots: int) -> Iterator[tuple[Span, ...]]:
    """Join small blocks, and cut large ones where that gives an idle slot work."""
    total = sum(span.rows for span in spans)
    shares = max(1, min(slots, total // _FEWEST_ROWS))
    if total <= shares * BLOCK_ROWS:
        shared = _share(spans, -(-total // shares))
        runs = [[span for _, span in run] for _, run in groupby(shared, key=lambda pair: pair[0])]
    else:
        runs = [list(spans)]
    for run in runs:
        group: list[Span] = []
        rows = size = 0
        for span in run:
            span_size = span.block.size * span.rows // span.block.rows
            if group and (rows + span.rows > BLOCK_ROWS or size + span_size > BLOCK_BYTES):
                yield tuple(group)
                group, rows, size = [], 0, 0
            group.append(span)
            rows, size = rows + span.rows, size + span_size
        yield tuple(group)


def cut_chunks(chunks: Sequence[Chunk], most: int) -> list[Chunk]:
    smaller: list[Chunk] = []
    for chunk in chunks:
        shares = groupby(_share(chunk.spans, most), key=lambda pair: pair[0])
        for number, spans in enumerate([tuple(span for _, span in run) for _, run in shares] or [()]):
            first_row, rows = chunk.first_row + number * most, sum(span.rows for span in spans)
            smaller.append(replace(chunk, index=len(smaller), first_row=first_row, rows=rows, spans=spans))
    return smaller


def _share(spans: Sequence[Span], share: int) -> Iterator[tuple[int, Span]]:
    """Cut the spans at every multiple of `share` rows, and number the shares."""
    done = 0
    for span in spans:
        start = 0
        while start < span.rows:
            rows = min(span.rows - start, share - done % share)
            yield done // share, replace(span, start=span.start + start, rows=rows)
            start, done = start + rows, done + rows


def _common_type(types: Sequence[pa.DataType], huge: bool) -> pa.DataType:
    known = [kind for kind in types if kind != pa.null()]
    if not known:
        return pa.string()
    if all(kind == known[0] for kind in known):
        return known[0]
    try:
        schemas = [pa.schema([("values", kind)]) for kind in known]
        common = pa.unify_schemas(schemas, promote_options="permissive").field(0).type
    except pa.ArrowException:
        return JSON
    is_nested = any(kind.num_fields for kind in known)
    changes = not all(_only_nulls_differ(kind, common) for kind in known) if is_nested else huge
    return JSON if changes else common


def _only_nulls_differ(kind: pa.DataType, common: pa.DataType) -> bool:
    if kind in (common, pa.null()):
        return True
    if kind.id != common.id or not kind.num_fields or kind.num_fields != common.num_fields:
        return False
    pairs = [(kind.field(index), common.field(index)) for index in range(kind.num_fields)]
    is_struct = pa.types.is_struct(kind)
    return all((a.name == b.name or not is_struct) and _only_nulls_differ(a.type, b.type) for a, b in pairs)


def _conform(column: pa.Array | pa.ChunkedArray | None, kind: pa.DataType, rows: int) -> pa.Array:
    if column is None or column.type == pa.null():
        return pa.nulls(rows, kind)
    if column.type == kind:
        return column
    values = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    return json_column(values) if kind == JSON else values.cast(kind)
