"""JSON Lines. Arrow parses a block at once; Python reads only those that Arrow refuses or would change."""

import codecs
import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json as arrow_json

from qe_spark.errors import InputError
from qe_spark.formats.columns import MARK_COLUMNS, shield_hidden
from qe_spark.formats.json_text import EXACT_INTEGERS, JSON, dump, dump_value
from qe_spark.formats.lines import NOT_UTF8, open_bytes
from qe_spark.formats.options import Piece, ReadOptions

_BLOCK_BYTES = 4 << 20
_TRIAL_LINES = 100
# Values nested more deeply are kept as JSON text.
_DEEPEST = 16
_NOT_JSON = "not a JSON object"


def read(piece: Piece, options: ReadOptions) -> Iterator[pa.Table]:
    """Line numbers count from the start of the piece."""
    line = 2 if piece.start else 1
    for block in _blocks(piece):
        if line == 1:
            block = block.removeprefix(codecs.BOM_UTF8)
            _check_start(block, piece.input.location)
        data = np.frombuffer(block, np.uint8)
        ends = np.flatnonzero(data == ord("\n"))
        starts = np.concatenate([[0], ends[:-1] + 1])
        filled = np.flatnonzero((ends - starts > 1) | (data[starts] > ord(" ")))
        table = _parse_block(block) if _suits_arrow(block, starts[filled], ends[filled]) else None
        if table is not None and len(table) == len(filled):
            yield shield_hidden(table).append_column("_line", pa.array(filled + line))
        else:
            yield _parse_lines(block, line)
        line += len(ends)


def encode(table: pa.Table) -> bytes:
    """One line for each row."""
    lines = []
    for batch in table.to_batches(max_chunksize=2_000):
        texts = pc.binary_join_element_wise(dump(batch.to_struct_array()), "\n", "")
        lines += texts.cast(pa.binary()).to_pylist()
    return b"".join(lines)


def _blocks(piece: Piece) -> Iterator[bytes]:
    """Whole lines: those whose preceding line feed lies in the piece."""
    with open_bytes(piece.input.location) as stream:
        position = piece.start
        if position:
            stream.seek(position)
            position += len(stream.readline())
        while piece.end is None or position <= piece.end:
            size = _BLOCK_BYTES if piece.end is None else min(_BLOCK_BYTES, piece.end - position)
            block = stream.read(size) + stream.readline()
            if not block:
                return
            position += len(block)
            yield block if block.endswith(b"\n") else block + b"\n"


def _check_start(block: bytes, location: str) -> None:
    if block.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise InputError(f"{location}:1: {NOT_UTF8}. Save the file as UTF-8")
    first = block[: block.index(b"\n")].strip()
    if b"}\r{" in first:
        raise InputError(f"{location}:1: its lines end in a carriage return alone. Save it with line feeds")
    if first in (b"{", b"[") or first.startswith(b"[{"):
        raise InputError(f"{location}:1: this is one JSON document. JSON Lines has one object on each line")


def _suits_arrow(block: bytes, starts: np.ndarray, ends: np.ndarray) -> bool:
    """Arrow reads across line ends, and crashes on a bare `null` or on very deep nesting."""
    data = np.frombuffer(block, np.uint8)
    last = data[ends - 1 - (data[ends - 1] == ord("\r"))]
    if not len(starts) or (data[starts] != ord("{")).any() or (last != ord("}")).any():
        return False
    # `[` and `{` differ in one bit, as do `]` and `}`.
    openers = np.flatnonzero(data | 32 == ord("{"))
    if len(openers) == len(starts):
        return True
    closers = np.flatnonzero(data | 32 == ord("}"))
    depths = np.arange(len(openers)) - np.searchsorted(closers, openers)
    firsts = np.searchsorted(openers, starts)
    if (np.maximum.reduceat(depths, firsts) - depths[firsts]).max() > _DEEPEST:
        return False
    # Objects with keys of their own would each cost a column, so a few lines are tried first.
    return len(ends) <= _TRIAL_LINES or _parse_block(block[: ends[_TRIAL_LINES]]) is not None


def _parse_block(block: bytes) -> pa.Table | None:
    def parse(schema: pa.Schema | None) -> pa.Table:
        whole = arrow_json.ReadOptions(use_threads=False, block_size=len(block))
        return arrow_json.read_json(pa.BufferReader(block), whole, arrow_json.ParseOptions(schema))

    try:
        table = parse(None)
        undated = pa.schema(_without_dates(pa.struct(table.schema)))
        if undated != table.schema:
            table = parse(undated)
        table.validate(full=True)
    except (pa.ArrowException, UnicodeDecodeError):
        return None
    others = (table[name] for name in table.column_names if name not in MARK_COLUMNS)
    return table if all(map(_is_exact, others)) else None


def _without_dates(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_struct(kind):
        return pa.struct([(field.name, _without_dates(field.type)) for field in kind])
    if pa.types.is_list(kind):
        return pa.list_(_without_dates(kind.value_type))
    return pa.string() if pa.types.is_timestamp(kind) else kind


def _is_exact(values: pa.Array | pa.ChunkedArray) -> bool:
    """Whether Arrow can be trusted to have kept the values: it rounds huge integers and fills in keys."""
    if pa.types.is_list(values.type):
        return _is_exact(pc.list_flatten(values))
    if pa.types.is_struct(values.type):
        fields = values.flatten()
        return bool(fields) and all(f.null_count == values.null_count and _is_exact(f) for f in fields)
    return not pa.types.is_floating(values.type) or (pc.max(pc.abs(values)).as_py() or 0) < EXACT_INTEGERS


def _parse_lines(block: bytes, first_line: int) -> pa.Table:
    rows, statuses, numbers = [], [], []
    for number, line in enumerate(block.split(b"\n"), first_line):
        if line.strip():
            row, status = _parse_line(line)
            rows.append(row)
            statuses.append(status)
            numbers.append(number)
    names = dict.fromkeys(name for row in rows for name in row)
    columns = {name.encode(errors="replace").decode(): _column([r.get(name) for r in rows]) for name in names}
    hidden = {"_line": pa.array(numbers, pa.int64()), "_status": pa.array(statuses, pa.string())}
    shielded = shield_hidden(pa.table(columns))
    return pa.table(dict(zip(shielded.column_names, shielded.columns, strict=True)) | hidden)


def _parse_line(line: bytes) -> tuple[dict[str, Any], str | None]:
    try:
        text, status = line.decode(), None
    except UnicodeDecodeError:
        text, status = line.decode(errors="replace"), NOT_UTF8
    try:
        row = json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return {}, status or _NOT_JSON
    return (row, status) if isinstance(row, dict) else ({}, _NOT_JSON)


def _column(values: list[Any]) -> pa.Array:
    """A typed column where one holds these values exactly, and their JSON text otherwise."""
    if _is_regular(values):
        with suppress(pa.ArrowException, OverflowError, UnicodeEncodeError):
            return pa.array(values)
    return pa.array([None if value is None else dump_value(value) for value in values], JSON)


def _is_regular(values: list[Any], depth: int = 0) -> bool:
    """Whether all are of one type, with the same keys in every object. Parquet has no empty struct."""
    present = [value for value in values if value is not None]
    kinds = set(map(type, present))
    if depth > _DEEPEST:
        return False
    if kinds == {list}:
        return _is_regular([item for value in present for item in value], depth + 1)
    if kinds == {dict}:
        keys = present[0].keys()
        is_struct = bool(keys) and all(value.keys() == keys for value in present)
        return is_struct and all(_is_regular([value[key] for value in present], depth + 1) for key in keys)
    return len(kinds) <= 1 or kinds == {int, float}
