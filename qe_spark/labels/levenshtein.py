"""The edit distance between an MT and its post-edit, as arrays of word keys, and the alignment behind it.

`table[i, j]` is the cost of turning the first `i` MT words into the first `j` words of the post-edit.
Row `i` is computed in the columns from `band[i, 0]` up to `band[i, 1]` only.
"""

import numpy as np

from qe_spark.compiled import inlined, kernel

# Callers pass NumPy integers, as Numba would compile a kernel again for each literal.
Whole = int | np.int64
UNREACHABLE = 1 << 20


@inlined
def empty_table(mt: np.ndarray, post_edit: np.ndarray) -> np.ndarray:
    return np.full((len(mt) + 1, len(post_edit) + 1), UNREACHABLE, np.int32)


@kernel
def full_band(mt: np.ndarray, post_edit: np.ndarray) -> np.ndarray:
    band = np.zeros((len(mt) + 1, 2), np.int64)
    band[:, 1] = len(post_edit) + 1
    return band


@kernel
def fill_rows(
    table: np.ndarray,
    first: Whole,
    last: int,
    mt: np.ndarray,
    post_edit: np.ndarray,
    band: np.ndarray,
    substitution: Whole,
) -> None:
    """Compute the rows after `first`, up to and including `last`."""
    for i in range(first + 1, last + 1):
        word, start, cost = mt[i - 1], band[i, 0], UNREACHABLE
        if start == 0:
            table[i, 0] = cost = table[i - 1, 0] + 1
        for j in range(max(start, 1), band[i, 1]):
            paired = table[i - 1, j - 1] + substitution * (word != post_edit[j - 1])
            table[i, j] = cost = min(paired, table[i - 1, j] + 1, cost + 1)


@kernel
def fill(
    table: np.ndarray, mt: np.ndarray, post_edit: np.ndarray, band: np.ndarray, substitution: Whole
) -> None:
    for j in range(band[0, 1]):
        table[0, j] = j
    fill_rows(table, np.int64(0), len(mt), mt, post_edit, band, substitution)


@kernel
def trace(
    table: np.ndarray, mt: np.ndarray, post_edit: np.ndarray, substitution: Whole
) -> tuple[np.ndarray, np.ndarray]:
    """For each word of the post-edit: the MT word that it pairs with or follows, and whether it pairs.

    The path is traced from the end, preferring a pair, then a deletion, then an insertion.
    """
    place, paired = np.full(len(post_edit), -1, np.int64), np.zeros(len(post_edit), np.bool_)
    i, j = len(mt), len(post_edit)
    while i > 0 and j > 0:
        if table[i, j] == table[i - 1, j - 1] + substitution * (mt[i - 1] != post_edit[j - 1]):
            i, j = i - 1, j - 1
            place[j], paired[j] = i, True
        elif table[i, j] == table[i - 1, j] + 1:
            i -= 1
        else:
            j -= 1
            place[j] = i - 1
    return place, paired
