"""Sorting the rows of a table into those that can be scored and those that get a reason instead."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qe_spark.errors import InputError
from qe_spark.limits import MAX_CHARACTERS, MAX_WORDS
from qe_spark.output import OK
from qe_spark.text.tokens import Tokens, tokenize


class Screened(NamedTuple):
    """`status` has every row. The tokens are those of `rows`, which are fit to score."""

    status: pa.Array
    rows: np.ndarray
    source: Tokens
    mt: Tokens

    def spread(self, values: pa.Array) -> pa.Array:
        """Values of the fit rows, put back among nulls for the others."""
        if len(self.rows) == len(self.status):
            return values
        places = np.full(len(self.status), -1)
        places[self.rows] = np.arange(len(self.rows))
        return values.take(pa.array(places, mask=places < 0))


def screen(table: pa.Table, source_lang: str, target_lang: str, tokenized: bool) -> Screened:
    given = (
        table["_status"].combine_chunks()
        if "_status" in table.column_names
        else pa.nulls(len(table), pa.string())
    )
    status, unfit = given.fill_null(OK), given.is_valid().to_numpy(zero_copy_only=False)

    def refuse(rows: np.ndarray, reason: str) -> None:
        nonlocal status, unfit
        if rows.any():
            status, unfit = pc.if_else(rows & ~unfit, reason, status), unfit | rows

    tokens = []
    for name, language in (("source", source_lang), ("mt", target_lang)):
        texts = _texts(table, name)
        sizes = pc.utf8_length(texts).fill_null(-1).to_numpy()
        refuse(sizes < 0, f"{name} is missing")
        refuse(sizes > MAX_CHARACTERS, f"{name} has over {MAX_CHARACTERS:,} characters")
        tokens.append(tokenize(pc.if_else(unfit, "", texts) if unfit.any() else texts, language, tokenized))
        refuse(tokens[-1].lengths > MAX_WORDS, f"{name} has over {MAX_WORDS:,} words")
    rows = np.flatnonzero(~unfit)
    source, mt = (side.take(rows) if unfit.any() else side for side in tokens)
    return Screened(status, rows, source, mt)


def _texts(table: pa.Table, name: str) -> pa.Array:
    if name not in table.column_names:
        raise InputError(f"there is no `{name}` column, only: {', '.join(table.column_names) or 'none'}")
    try:
        return table[name].cast(pa.large_string()).combine_chunks()
    except pa.ArrowException as error:
        raise InputError(f"the `{name}` column does not hold text: {error}") from None
