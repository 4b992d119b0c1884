"""Which words and gaps of an MT its post-edit changed."""

from typing import NamedTuple

import numpy as np

from qe_spark.compiled import kernel
from qe_spark.errors import QeError
from qe_spark.labels.levenshtein import empty_table, fill, full_band, trace
from qe_spark.labels.spelling import spelling_keys
from qe_spark.text.tokens import Tokens

SCHEMES = ("ter", "lcs")


class Edits(NamedTuple):
    """Flat flags: one for each MT word, N+1 gaps for each segment, and one for each word of the post-edit."""

    word_bad: np.ndarray
    gap_bad: np.ndarray
    post_edit_bad: np.ndarray


def edits(mt: Tokens, post_edit: Tokens, scheme: str) -> Edits:
    """Under `ter` a replaced word leaves its gaps OK. Under `lcs` it is a deletion, then an insertion."""
    if scheme not in SCHEMES:
        raise QeError(f"unknown scheme {scheme!r}: choose {' or '.join(SCHEMES)}")
    mt_words, post_edit_words = spelling_keys(mt, cased=True), spelling_keys(post_edit, cased=True)
    found = Edits(
        np.ones(len(mt_words), bool),
        np.zeros(len(mt_words) + len(mt), bool),
        np.ones(len(post_edit_words), bool),
    )
    by_lcs = scheme == "lcs"
    mt_keys, post_edit_keys = spelling_keys(mt, cased=by_lcs), spelling_keys(post_edit, cased=by_lcs)
    _mark(mt.offsets, mt_keys, mt_words, post_edit.offsets, post_edit_keys, post_edit_words, by_lcs, *found)
    return found


@kernel
def _mark(
    mt_offsets: np.ndarray,
    mt_keys: np.ndarray,
    mt_words: np.ndarray,
    post_edit_offsets: np.ndarray,
    post_edit_keys: np.ndarray,
    post_edit_words: np.ndarray,
    by_lcs: bool,
    word_bad: np.ndarray,
    gap_bad: np.ndarray,
    post_edit_bad: np.ndarray,
) -> None:
    """Keys decide which words pair up, and words whether a pair is unchanged."""
    # When a substitution costs as much as a deletion and an insertion, the equal pairs are an LCS.
    substitution = 2 if by_lcs else 1
    for segment in range(len(mt_offsets) - 1):
        first, first_edited = mt_offsets[segment], post_edit_offsets[segment]
        mt = mt_keys[first : mt_offsets[segment + 1]]
        post_edit = post_edit_keys[first_edited : post_edit_offsets[segment + 1]]
        table = empty_table(mt, post_edit)
        fill(table, mt, post_edit, full_band(mt, post_edit), substitution)
        place, paired = trace(table, mt, post_edit, substitution)
        next_kept = len(mt)
        for j in range(len(post_edit) - 1, -1, -1):
            if paired[j] and mt_words[first + place[j]] == post_edit_words[first_edited + j]:
                word_bad[first + place[j]] = post_edit_bad[first_edited + j] = False
                next_kept = place[j]
            elif by_lcs:
                gap_bad[first + segment + next_kept] = True
            elif not paired[j]:
                gap_bad[first + segment + place[j] + 1] = True
