"""Tags as the WMT shared tasks want them: a line for each segment, or from 2021 a line for each token."""

from collections.abc import Iterable
from contextlib import ExitStack

import pyarrow as pa

from qe_spark import storage
from qe_spark.errors import QeError
from qe_spark.formats.columns import MARK_COLUMNS
from qe_spark.formats.marks import has_marks, mark_field
from qe_spark.formats.tags import TAG_COLUMNS, TAGS, tag_lines

# Extension -> the column that its lines hold.
LINE_FILES = {
    "tags": "word_tags",
    "gap_tags": "gap_tags",
    "source_tags": "source_tags",
    "src_tags": "source_tags",
    "hter": "hter",
}
_SUBMISSION = {"words": ("mt", "MT"), "gaps": ("gaps", "GAP"), "source_words": ("src", "SRC")}


def encode_lines(table: pa.Table, extension: str) -> bytes:
    """A row with no result is an empty line. `.tags` has 2N+1 tags, or N where gaps are not known."""
    name = LINE_FILES[extension]
    values = _column(table, name)
    if values is None or (values.null_count == len(table) > 0 and _has_results(table)):
        raise QeError(f"There are no {name} to write as .{extension}. Write .jsonl or .parquet")
    if extension == "tags" and (gaps := _column(table, "gap_tags")) is not None:
        values = pa.array(map(_interleave, values.to_pylist(), gaps.to_pylist()), TAGS)
    if name == "hter":
        lines = ["" if value is None else f"{float(value):.6f}" for value in values.to_pylist()]
    else:
        lines = tag_lines(values).fill_null("").to_pylist()
    return "".join(f"{line}\n" for line in lines).encode()


def write_submission(
    tables: Iterable[pa.Table], folder: str, pair: str, disk_bytes: int, parameters: int
) -> None:
    """`predictions_mt.txt` and, where the model predicts them, `_gaps.txt` and `_src.txt`."""
    with ExitStack() as stack:
        streams: dict[str, pa.NativeFile] = {}
        first_row = 0
        for table in tables:
            if not has_marks(table.schema):
                raise QeError("A .wmt21 submission is written from the results of `score` or `label`")
            for column, (suffix, kind) in _SUBMISSION.items():
                if not has_marks(table.schema, column) or table[column].null_count == len(table):
                    continue
                if column not in streams:
                    streams[column] = stack.enter_context(
                        storage.create(f"{folder}/predictions_{suffix}.txt")
                    )
                    streams[column].write(f"{disk_bytes}\n{parameters}\n".encode())
                streams[column].write(_token_lines(table, column, f"{pair}\tqe-spark\t{kind}", first_row))
            first_row += len(table)


def _token_lines(table: pa.Table, column: str, prefix: str, first_row: int) -> bytes:
    tags = mark_field(table, column, "bad").to_pylist()
    words = None if column == "gaps" else mark_field(table, column, "text").to_pylist()
    return "".join(
        f"{prefix}\t{first_row + row}\t{index}\t{' '.join(words[row][index].split()) if words else 'gap'}"
        f"\t{'BAD' if bad else 'OK'}\n"
        for row, segment in enumerate(tags)
        for index, bad in enumerate(segment or ())
    ).encode()


def _column(table: pa.Table, name: str) -> pa.Array | None:
    """Marks win over the tags that came with the input."""
    marks = dict(zip(TAG_COLUMNS, MARK_COLUMNS, strict=True)).get(name)
    if marks and has_marks(table.schema):
        return mark_field(table, marks, "bad") if has_marks(table.schema, marks) else None
    return table[name].combine_chunks() if name in table.column_names else None


def _has_results(table: pa.Table) -> bool:
    return not has_marks(table.schema) or table["words"].null_count < len(table)


def _interleave(words: list[bool] | None, gaps: list[bool] | None) -> list[bool] | None:
    if words is None or gaps is None:
        return words
    return [gaps[0], *(tag for pair in zip(words, gaps[1:], strict=True) for tag in pair)]
