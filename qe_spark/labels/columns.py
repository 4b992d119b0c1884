"""Fill in the tag columns of a table of segments."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qe_spark.compiled import offsets_of
from qe_spark.errors import InputError
from qe_spark.labels.tags import edits
from qe_spark.labels.ter import hter
from qe_spark.limits import MAX_CHARACTERS, MAX_WORDS
from qe_spark.text.tokens import Tokens, tokenize

TAGS = pa.list_(pa.bool_())
LABEL_TYPES = {"word_tags": TAGS, "gap_tags": TAGS, "source_tags": TAGS, "hter": pa.float64()}


def labelled(
    table: pa.Table,
    source_lang: str,
    target_lang: str,
    tokenized: bool,
    scheme: str,
    *,
    use_given: bool,
    rederive_gaps: bool = False,
    with_source: bool = True,
) -> pa.Table:
    """The table with `word_tags`, `gap_tags`, `source_tags` and `hter`, null where they cannot be known.

    Each is derived from the row's post-edit, unless the row has its own and `use_given` is set.
    Deriving source tags takes a word aligner, trained on this table; `with_source=False` spares that.
    """
    source = _checked_tokens(table, "source", source_lang, tokenized)
    mt = _checked_tokens(table, "mt", target_lang, tokenized)
    counts = {"word_tags": mt.lengths, "gap_tags": mt.lengths + 1, "source_tags": source.lengths}
    labels = {name: _column(table, name if use_given else None, kind) for name, kind in LABEL_TYPES.items()}
    for name, expected in counts.items():
        _check_tags(table, name, labels[name], expected, tokenized)

    edited = _column(table, "post_edit", pa.string()).is_valid()
    if rederive_gaps:
        # Published gap tags follow `ter`. They can stand in for a missing post-edit under that scheme only.
        stale = edited if scheme == "ter" else pa.repeat(True, len(table))
        labels["gap_tags"] = pc.if_else(stale, pa.nulls(len(table), TAGS), labels["gap_tags"])
    missing = {name for name, given in labels.items() if pc.any(pc.and_(edited, given.is_null())).as_py()}
    if not with_source:
        missing.discard("source_tags")

    if missing:
        post_edit = _checked_tokens(table, "post_edit", target_lang, tokenized)
        found = edits(mt, post_edit, scheme)
        for name in missing:
            if name == "hter":
                derived = pa.array(hter(mt, post_edit))
            elif name == "source_tags":
                derived = tag_lists(source_bad(source, post_edit, found.post_edit_bad), counts[name])
            else:
                derived = tag_lists(found.word_bad if name == "word_tags" else found.gap_bad, counts[name])
            labels[name] = pc.if_else(pc.and_(edited, labels[name].is_null()), derived, labels[name])

    table = table.drop_columns([name for name in labels if name in table.column_names])
    for name, column in labels.items():
        table = table.append_column(name, column)
    return table


def source_bad(source: Tokens, post_edit: Tokens, post_edit_bad: np.ndarray) -> np.ndarray:
    """A source word is BAD if it is aligned to a word of the post-edit that the MT got wrong or left out."""
    from qe_spark.tables.alignment import align

    links = align(source, post_edit)
    bad = np.zeros(len(source.types), bool)
    bad[links.source[post_edit_bad[links.target]]] = True
    return bad


def _column(table: pa.Table, name: str | None, kind: pa.DataType) -> pa.Array:
    return (
        table[name].combine_chunks().cast(kind) if name in table.column_names else pa.nulls(len(table), kind)
    )


def tag_lists(flags: np.ndarray, lengths: np.ndarray) -> pa.Array:
    return pa.ListArray.from_arrays(offsets_of(lengths).astype(np.int32), pa.array(flags), TAGS)


def _checked_tokens(table: pa.Table, name: str, language: str, tokenized: bool) -> Tokens:
    characters = pc.utf8_length(table[name]).fill_null(0).to_numpy()
    _check_size(table, name, characters, MAX_CHARACTERS, "characters")
    tokens = tokenize(table[name], language, tokenized)
    _check_size(table, name, tokens.lengths, MAX_WORDS, "words")
    return tokens


def _check_size(table: pa.Table, name: str, sizes: np.ndarray, limit: int, unit: str) -> None:
    for row in np.flatnonzero(sizes > limit)[:1]:
        raise InputError(f"{place_of(table, row)}: {name} has {sizes[row]:,} {unit}; the limit is {limit:,}")


def _check_tags(table: pa.Table, name: str, tags: pa.Array, expected: np.ndarray, tokenized: bool) -> None:
    counts = pc.list_value_length(tags).fill_null(-1).to_numpy()
    for row in np.flatnonzero((counts >= 0) & (counts != expected))[:1]:
        hint = "" if tokenized else " (if the text is tokenised already, pass --tokenized)"
        raise InputError(
            f"{place_of(table, row)}: {counts[row]} {name.replace('_', ' ')}, "
            f"where the text needs {expected[row]}{hint}"
        )


def place_of(table: pa.Table, row: int) -> str:
    """Where a row came from, for a message."""
    return (
        f"{table['_file'][row]}:{table['_line'][row]}" if "_file" in table.column_names else f"row {row + 1}"
    )
