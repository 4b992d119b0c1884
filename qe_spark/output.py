"""The rows that `score` and `label` give back."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from qe_spark.compiled import offsets_of
from qe_spark.features.blocks import LEVELS, on_word_rows
from qe_spark.formats.columns import HIDDEN
from qe_spark.text.tokens import Tokens

OK = "ok"
_MARK = [("p_bad", pa.float32()), ("bad", pa.bool_())]
WORD = pa.struct([("text", pa.string()), ("start", pa.int32()), ("end", pa.int32()), *_MARK])
GAP = pa.struct([("offset", pa.int32()), *_MARK])
RESULTS = pa.schema(
    [
        ("status", pa.string()),
        ("words", pa.list_(WORD)),
        ("gaps", pa.list_(GAP)),
        ("source_words", pa.list_(WORD)),
        ("hter", pa.float32()),
    ]
)
# The nested Parquet columns whose values repeat. A dictionary of probabilities only costs time and room.
REPEATING = [
    f"{level}.list.element.{field}" for level in LEVELS for field in ("text", "start", "end", "offset")
]


def word_marks(tokens: Tokens, p_bad: np.ndarray, bad: np.ndarray) -> pa.Array:
    fields = [tokens.text(), tokens.start, tokens.end, p_bad.astype(np.float32, copy=False), bad]
    return pa.ListArray.from_arrays(
        tokens.offsets.astype(np.int32), pa.StructArray.from_arrays(fields, fields=list(WORD))
    )


def gap_marks(mt: Tokens, p_bad: np.ndarray, bad: np.ndarray) -> pa.Array:
    """The first gap is where the first word starts, and each other one where a word ends."""
    bounds, places = offsets_of(mt.lengths + 1), on_word_rows(mt, mt.end)
    has_words = mt.lengths > 0
    places[bounds[:-1][has_words]] = mt.start[mt.offsets[:-1][has_words]]
    fields = [places, p_bad.astype(np.float32, copy=False), bad]
    return pa.ListArray.from_arrays(
        bounds.astype(np.int32), pa.StructArray.from_arrays(fields, fields=list(GAP))
    )


def marks(source: Tokens, mt: Tokens, level: str, p_bad: np.ndarray, bad: np.ndarray) -> pa.Array:
    """The column of one level."""
    return (
        gap_marks(mt, p_bad, bad)
        if level == "gaps"
        else word_marks(mt if level == "words" else source, p_bad, bad)
    )


def with_results(table: pa.Table, results: Mapping[str, pa.Array]) -> pa.Table:
    """The input's columns, then the results. A result that is not given is null.

    An input column named like a result becomes `input_NAME`. Spark ignores case, so clashes do too.
    """
    columns = {"id": pa.array(np.arange(len(table)))} if "id" not in table.column_names else {}
    taken = {name.lower() for name in (*table.column_names, *RESULTS.names)}
    for name, column in zip(table.column_names, table.columns, strict=True):
        if name.lower() in RESULTS.names:
            while name.lower() in taken:
                name = f"input_{name}"
            taken.add(name.lower())
        if name not in HIDDEN:
            columns[name] = column
    for field in RESULTS:
        columns[field.name] = (
            results[field.name] if field.name in results else pa.nulls(len(table), field.type)
        )
    return pa.table(columns)
