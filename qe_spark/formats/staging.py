"""The task that parses pieces of the input, and leaves their rows where any later task can read them."""

import hashlib
import importlib
import uuid
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from qe_spark import storage
from qe_spark.formats import parquet, post_edits
from qe_spark.formats.columns import name_columns
from qe_spark.formats.json_text import EXACT_INTEGERS, is_text
from qe_spark.formats.options import BLOCK_BYTES, BLOCK_ROWS, TABULAR, Input, Piece, Purpose, ReadOptions
from qe_spark.formats.purposes import prepare


@dataclass(frozen=True)
class Block:
    """Rows of one input: a staged Arrow file, or a Parquet row group where it lies."""

    input: Input
    rows: int
    size: int
    staged: str | None
    row_group: bytes | None


@dataclass
class Parsed:
    """What the driver learns of a piece."""

    blocks: list[Block] = field(default_factory=list)
    types: dict[str, list[pa.DataType]] = field(default_factory=lambda: defaultdict(list))
    # The columns that the file itself has, and those with integers that a float would round.
    given: dict[str, None] = field(default_factory=dict)
    huge: set[str] = field(default_factory=set)
    # The values of the columns `tokenized`, `source_lang` and `target_lang`.
    facts: dict[str, set] = field(default_factory=lambda: defaultdict(set))
    left_out: Counter[str] = field(default_factory=Counter)
    problems: Counter[str] = field(default_factory=Counter)
    first_problem: tuple[int, str] | None = None
    digest: bytes = b""
    line_feeds: int = 0


@dataclass(frozen=True)
class Parser:
    options: ReadOptions
    purpose: Purpose
    folder: str

    def __call__(self, pieces: Sequence[Piece]) -> list[Parsed]:
        return [self._parse(piece) for piece in pieces]

    def load(self, block: Block) -> pa.Table:
        if block.row_group:
            table = parquet.read_again(block.input, block.row_group)
            table = name_columns(table, self.options, block.input.location)
            return prepare(table, self.purpose, "parquet", self.options)[0]
        system, path = storage.locate(str(block.staged))
        with system.open_input_file(path) as stream:
            return pa.ipc.open_stream(stream).read_all()

    def _parse(self, piece: Piece) -> Parsed:
        parsed, found = Parsed(), piece.input
        tables: Iterable[pa.Table] = read_piece(piece, self.options)
        if found.after:
            tables = post_edits.join(tables, read_piece(Piece(found.after), self.options), found)
        for table in tables:
            row_group = (table.schema.metadata or {}).get(parquet.ROW_GROUP)
            parsed.given |= dict.fromkeys(table.column_names)
            table, left_out = prepare(
                table.replace_schema_metadata(None), self.purpose, found.format, self.options
            )
            parsed.left_out += left_out
            parsed.problems.update(table["_status"].drop_null().to_pylist())
            _describe(table, parsed)
            if self.purpose in ("train", "parallel") and table["_status"].null_count < len(table):
                row = table.filter(table["_status"].is_valid())
                parsed.first_problem = row["_line"][0].as_py(), row["_status"][0].as_py()
                break
            if row_group and len(table):
                parsed.blocks.append(Block(found, len(table), table.nbytes, None, row_group))
            else:
                parsed.blocks += [self._stage(part, found) for part in _cut(table)]
        parsed.digest, parsed.line_feeds = _fingerprint(piece)
        return parsed

    def _stage(self, table: pa.Table, found: Input) -> Block:
        location = f"{self.folder}/{uuid.uuid4().hex}.arrow"
        with storage.create(location) as stream, pa.ipc.new_stream(stream, table.schema) as writer:
            writer.write_table(table)
        return Block(found, len(table), table.nbytes, location, None)


def read_piece(piece: Piece, options: ReadOptions) -> Iterator[pa.Table]:
    """Tables from the format's reader, under our column names."""
    found = piece.input
    for table in importlib.import_module(f"qe_spark.formats.{found.format}").read(piece, options):
        named = name_columns(table, options, found.location) if found.format in TABULAR else table
        yield named.replace_schema_metadata(table.schema.metadata)


def _cut(table: pa.Table) -> Iterator[pa.Table]:
    rows = len(table)
    if rows > BLOCK_ROWS or (rows > 1 and table.nbytes > BLOCK_BYTES):
        yield from _cut(table.slice(0, rows // 2))
        yield from _cut(table.slice(rows // 2))
    elif rows:
        yield table


def _describe(table: pa.Table, parsed: Parsed) -> None:
    for name, column in zip(table.column_names, table.columns, strict=True):
        if column.type not in parsed.types[name]:
            parsed.types[name].append(column.type)
        if column.type in (pa.int64(), pa.uint64()):
            extremes = pc.min_max(column).as_py().values()
            if any(abs(value or 0) > EXACT_INTEGERS for value in extremes):
                parsed.huge.add(name)
        is_fact = name in ("tokenized", "source_lang", "target_lang")
        if is_fact and (is_text(column.type) or column.type == pa.bool_()):
            values = pc.unique(column.cast(pa.string())).drop_null().to_pylist()
            parsed.facts[name].update(value.lower() for value in values if value)


def _fingerprint(piece: Piece) -> tuple[bytes, int]:
    """The digest of the piece's bytes, and the lines that the next piece has to add to its own."""
    digest, line_feeds = hashlib.sha256(), 0
    has_more_lines = piece.end is not None and piece.input.format == "jsonl"
    for file in piece.input.files:
        system, path = storage.locate(file)
        with system.open_input_file(path) as stream:
            stream.seek(piece.start)
            end = piece.end or stream.size()
            while data := stream.read(min(BLOCK_BYTES, end - stream.tell())):
                digest.update(data)
                line_feeds += data.count(b"\n") if has_more_lines else 0
    return digest.digest(), line_feeds
