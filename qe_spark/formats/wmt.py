"""The WMT shared tasks' files: PREFIX.src, .mt, .pe, .tags and so on, with a segment on each line."""

from collections.abc import Iterator, Mapping
from itertools import islice

import pyarrow as pa

from qe_spark.errors import InputError
from qe_spark.formats.lines import byte_lines
from qe_spark.formats.options import BLOCK_ROWS, Piece, ReadOptions
from qe_spark.formats.tags import TAGS, parse_hter, parse_tags

_COLUMNS = {"src": "source", "mt": "mt", "pe": "post_edit", "src_tags": "source_tags"}


def read(piece: Piece, options: ReadOptions) -> Iterator[pa.Table]:
    found = piece.input
    files = {_COLUMNS.get(suffix, suffix): file for suffix, file in found.members.items()}
    if "mt" not in files and ("post_edit" not in files or "tags" in files):
        raise InputError(f"{found.location}.mt: no such file")
    interleaved = None
    for table in aligned_lines(files):
        columns = {name: table[name] for name in table.column_names}
        first = table["_line"][0].as_py()
        for name in ("tags", "gap_tags", "source_tags", "hter"):
            if name in files:
                columns[name] = _parse(table[name], name, files[name], first)
        if "tags" in files:
            tags, words = columns.pop("tags"), _word_counts(table["mt"])
            interleaved = len(tags[0]) > words[0] if interleaved is None else interleaved
            _check_counts(tags, words, (2, 1) if interleaved else (1, 0), files["tags"], first)
            columns["word_tags"] = [row[1::2] for row in tags] if interleaved else tags
            if interleaved:
                columns["gap_tags"] = [row[::2] for row in tags]
        for name, text, shape in (("gap_tags", "mt", (1, 1)), ("source_tags", "source", (1, 0))):
            if name in files:
                _check_counts(columns[name], _word_counts(table[text]), shape, files[name], first)
        yield pa.table({k: pa.array(v, TAGS) if k.endswith("_tags") else v for k, v in columns.items()})


def aligned_lines(files: Mapping[str, str]) -> Iterator[pa.Table]:
    """A column of undecoded lines for each file, and `_line`."""
    readers = {name: byte_lines(file) for name, file in files.items()}
    done = 0
    while True:
        lines = {
            name: [line.rstrip(b"\r\n") for line in islice(r, BLOCK_ROWS)] for name, r in readers.items()
        }
        shortest, longest = (pick(lines, key=lambda name: len(lines[name])) for pick in (min, max))
        rows = len(lines[shortest])
        # An editor may have left empty lines at the end of one file.
        if any(line.strip() for column in lines.values() for line in column[rows:]):
            count = done + len(lines[longest]) + sum(1 for _ in readers[longest])
            raise InputError(
                f"{files[shortest]}:{done + rows + 1}: the file ends after {done + rows:,} lines, "
                f"but {files[longest]} has {count:,}"
            )
        if not rows:
            return
        columns = {name: pa.array(column[:rows], pa.binary()) for name, column in lines.items()}
        yield pa.table(columns | {"_line": pa.array(range(done + 1, done + rows + 1))})
        done += rows


def _parse(lines: pa.ChunkedArray, name: str, file: str, first: int) -> list:
    values: list = []
    parse = parse_hter if name == "hter" else parse_tags
    try:
        for line in lines.to_pylist():
            values.append(parse(line.decode()))
    except ValueError as error:
        raise InputError(f"{file}:{first + len(values)}: {error}") from None
    return values


def _word_counts(lines: pa.ChunkedArray) -> list[int]:
    return [len(line.decode(errors="replace").split()) for line in lines.to_pylist()]


def _check_counts(tags: list, words: list[int], shape: tuple[int, int], file: str, first: int) -> None:
    """A line of N words needs `shape[0] * N + shape[1]` tags."""
    for line, (row, count) in enumerate(zip(tags, words, strict=True), first):
        if len(row) != (expected := shape[0] * count + shape[1]):
            raise InputError(f"{file}:{line}: {len(row)} tags for {count} words; expected {expected}")
