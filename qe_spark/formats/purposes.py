"""What each kind of job needs of a row, and which rows it leaves out."""

from collections import Counter

import pyarrow as pa
import pyarrow.compute as pc

from qe_spark.formats.columns import check_texts, flag, put
from qe_spark.formats.json_text import is_text
from qe_spark.formats.marks import has_marks
from qe_spark.formats.options import TRANSLATORS_FORMATS, Purpose, ReadOptions
from qe_spark.formats.tags import PROBABILITIES, given_tags
from qe_spark.text.languages import base_language

NO_POST_EDIT = "no post-edit"
OTHER_LANGUAGE, _NO_TEXT = "in another language", "no text"
_SPREADSHEETS = ("delimited", "xlsx")
# The tools' words for a segment that nobody has confirmed.
_UNCONFIRMED = (
    "new", "needs-translation", "initial", "draft", "notstarted", "pretranslated", "machinetranslated",
    "unconfirmed", "fuzzy",
)  # fmt: skip
_PARALLEL_COLUMNS = ("source", "mt", "tokenized", "source_lang", "target_lang", "_status", "_line")


def prepare(
    table: pa.Table, purpose: Purpose, file_format: str, options: ReadOptions
) -> tuple[pa.Table, Counter[str]]:
    """The rows with checked texts and a `_status`, and how many were left out for each reason."""
    table = check_texts(table)
    if purpose == "train":
        table = _as_triples(given_tags(table))
    elif purpose == "convert" and not has_marks(table.schema) and PROBABILITIES not in table.column_names:
        table = given_tags(table)
    elif purpose == "parallel" and "post_edit" in table.column_names:
        table = put(table, "mt", pc.coalesce(table["post_edit"], _text(table, "mt")))
    for name in ("source", "mt"):
        table = put(table, name, _text(table, name))

    left_out: Counter[str] = Counter()
    for reason, unfit in _unfit_rows(table, purpose, file_format, options).items():
        count = pc.sum(pc.and_(unfit, table["_status"].is_null())).as_py()
        table = flag(table, unfit, reason)
        # `score` gives a row for each row of the input, so there these are only statuses.
        if count and not (purpose == "score" and reason in (OTHER_LANGUAGE, _NO_TEXT)):
            left_out[reason] = count
    if left_out:
        table = table.filter(pc.invert(pc.is_in(table["_status"], pa.array(list(left_out)))))

    table = flag(table, table["source"].is_null(), "source is missing")
    table = flag(
        table,
        table["mt"].is_null(),
        "not translated" if file_format in TRANSLATORS_FORMATS else "mt is missing",
    )
    if purpose == "train":
        table = flag(table, _unlabelled(table), "there is neither a post_edit nor tags")
    if purpose == "parallel":
        table = table.select([name for name in _PARALLEL_COLUMNS if name in table.column_names])
    return table, left_out


def is_locked(table: pa.Table) -> pa.ChunkedArray:
    return _is_one_of(table, "locked", "true", "yes")


def _text(table: pa.Table, name: str) -> pa.ChunkedArray:
    if name in table.column_names and (is_text(table[name].type) or table[name].type == pa.bool_()):
        return table[name].cast(pa.string())
    return pa.chunked_array([pa.nulls(len(table), pa.string())])


def _is_one_of(table: pa.Table, name: str, *words: str) -> pa.ChunkedArray:
    return pc.is_in(pc.utf8_lower(_text(table, name)), pa.array(words, pa.string()))


def _as_triples(table: pa.Table) -> pa.Table:
    """Where a file keeps the raw MT beside its target, the target is the post-edit."""
    if "raw_mt" not in table.column_names or "post_edit" in table.column_names:
        return table
    raw, target = _text(table, "raw_mt"), _text(table, "mt")
    table = put(table.drop_columns("raw_mt"), "post_edit", pc.if_else(raw.is_valid(), target, None))
    return put(table, "mt", pc.coalesce(raw, target))


def _unlabelled(table: pa.Table) -> pa.ChunkedArray:
    unlabelled = _text(table, "post_edit").is_null()
    return (
        pc.and_(unlabelled, table["word_tags"].is_null()) if "word_tags" in table.column_names else unlabelled
    )


def _in_other_language(table: pa.Table, options: ReadOptions) -> pa.ChunkedArray:
    others = []
    for name, wanted in (("source_lang", options.source_lang), ("target_lang", options.target_lang)):
        tags = pc.unique(table[name]).drop_null().to_pylist()
        others.append(
            _is_one_of(
                table, name, *(tag for tag in tags if wanted and base_language(tag) != base_language(wanted))
            )
        )
    return pc.or_(*others)


def _unfit_rows(
    table: pa.Table, purpose: Purpose, file_format: str, options: ReadOptions
) -> dict[str, pa.ChunkedArray]:
    """Each row is counted under the first reason that it meets."""
    unfit = {}
    if file_format in ("tmx", "tbx"):
        unfit["not in both languages"] = pc.or_(table["source"].is_null(), table["mt"].is_null())
    elif file_format in TRANSLATORS_FORMATS:
        unfit[OTHER_LANGUAGE] = _in_other_language(table, options)
    elif file_format in _SPREADSHEETS:
        # Such as a row of totals.
        unfit[_NO_TEXT] = pc.and_(_is_one_of(table, "source", ""), _is_one_of(table, "mt", ""))
    if purpose == "train":
        unfit["locked"] = is_locked(table)
        unfit["TM match"] = _is_one_of(table, "origin", "tm")
    # `convert` keeps these columns, so that its output is treated like the files that it came from.
    is_job = file_format in TRANSLATORS_FORMATS or {"state", "target_lang"} <= set(table.column_names)
    # In a job or a spreadsheet, a segment that nobody has got to yet is ordinary.
    if purpose in ("train", "parallel") and (is_job or options.post_edits or file_format in _SPREADSHEETS):
        unfit["not translated"] = table["mt"].is_null()
        if purpose == "train":
            unfit[NO_POST_EDIT] = _unlabelled(table)
    if purpose == "train" and is_job:
        untouched = pc.equal(table["mt"], _text(table, "post_edit")).fill_null(False)
        unfit["not reviewed"] = pc.and_(untouched, _is_one_of(table, "state", *_UNCONFIRMED))
    if purpose == "parallel" and is_job:
        unfit["fuzzy"] = _is_one_of(table, "state", "fuzzy")
    return unfit
