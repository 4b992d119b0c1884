"""What each kind of job needs of a row, and which rows it leaves out."""

from collections import Counter

import pyarrow as pa
import pyarrow.compute as pc

from qe_spark.formats.columns import check_texts, flag, put
from qe_spark.formats.json_text import is_text
from qe_spark.formats.options import Purpose
from qe_spark.formats.tags import TAG_COLUMNS, given_tags, has_marks

# In translators' files, a segment that is not translated or not post-edited yet is ordinary.
_WORK_IN_PROGRESS = ("xliff", "tmx", "tbx", "po", "delimited", "xlsx")


def prepare(table: pa.Table, purpose: Purpose, file_format: str) -> tuple[pa.Table, Counter[str]]:
    """The rows with checked texts and a `_status`, and how many were left out for each reason."""
    table = check_texts(table)
    if purpose == "train":
        table = _as_triples(given_tags(table))
    elif purpose == "convert" and not has_marks(table):
        table = given_tags(table)
    elif purpose == "parallel" and "post_edit" in table.column_names:
        table = put(table, "mt", pc.coalesce(table["post_edit"], _text(table, "mt")))
    for name in ("source", "mt"):
        table = put(table, name, _text(table, name))

    left_out: Counter[str] = Counter()
    for reason, unfit in _unfit_rows(table, purpose, file_format in _WORK_IN_PROGRESS).items():
        if count := pc.sum(pc.and_(unfit, table["_status"].is_null())).as_py():
            left_out[reason] = count
            table = flag(table, unfit, reason)
    if left_out:
        table = table.filter(pc.invert(pc.is_in(table["_status"], pa.array(list(left_out)))))

    for name in ("source", "mt"):
        table = flag(table, table[name].is_null(), f"{name} is missing")
    if purpose == "train":
        table = flag(table, _unlabelled(table), "there is neither a post_edit nor tags")
    if purpose == "parallel":
        kept = ("source", "mt", "tokenized", "source_lang", "target_lang", "_status", "_line")
        table = table.select([name for name in kept if name in table.column_names])
    return table, left_out


def _text(table: pa.Table, name: str) -> pa.ChunkedArray:
    if name in table.column_names and is_text(table[name].type):
        return table[name]
    return pa.chunked_array([pa.nulls(len(table), pa.string())])


def _as_triples(table: pa.Table) -> pa.Table:
    """Where a file keeps the raw MT beside its target, the target is the post-edit."""
    if "raw_mt" not in table.column_names or "post_edit" in table.column_names:
        return table
    raw, target = _text(table, "raw_mt"), _text(table, "mt")
    table = put(table.drop_columns("raw_mt"), "post_edit", pc.if_else(raw.is_valid(), target, None))
    return put(table, "mt", pc.coalesce(raw, target))


def _unlabelled(table: pa.Table) -> pa.ChunkedArray:
    unlabelled = _text(table, "post_edit").is_null()
    tags = TAG_COLUMNS[0]
    return pc.and_(unlabelled, table[tags].is_null()) if tags in table.column_names else unlabelled


def _unfit_rows(table: pa.Table, purpose: Purpose, in_progress: bool) -> dict[str, pa.ChunkedArray]:
    # `convert` keeps the `locked` column, so its output is treated like the files that it came from.
    has_locks = "locked" in table.column_names and table["locked"].type in (pa.bool_(), pa.string())
    unfit = {}
    if purpose == "train" and has_locks:
        unfit["locked"] = pc.is_in(
            pc.utf8_lower(table["locked"].cast(pa.string())), pa.array(["true", "yes"])
        )
    if purpose == "train":
        unfit["TM match"] = pc.is_in(pc.utf8_lower(_text(table, "origin")), pa.array(["tm"]))
    if purpose in ("train", "parallel") and (in_progress or has_locks):
        unfit["not translated"] = table["mt"].is_null()
        if purpose == "train":
            unfit["no post-edit"] = _unlabelled(table)
    return unfit
