"""What the baseline asks of a language model: which n-grams it has seen."""

from collections.abc import Iterable

import numpy as np

from qe_spark.compiled import kernel
from qe_spark.features.counts import sum_by_key
from qe_spark.tables.lookup import build_slots, slot_of
from qe_spark.tables.ngrams import ngram_grid, pad
from qe_spark.text.hashing import combine
from qe_spark.text.tokens import Tokens

ORDER = 5
# The back-off behaviour of Raybaud et al., as QuEst++ computes it. Rows are the longest known n-gram
# that ends in a word, and columns that of the word before.
_BEHAVIOUR = np.array([[0.1, 0.1, 0.1], [0.2, 0.3, 0.4], [0.6, 0.6, 0.8], [1, 1, 1]], np.float32)


def ngram_set(keys: np.ndarray) -> np.ndarray:
    """Hash table slots with keys alone."""
    return np.ascontiguousarray(build_slots(keys, keys)[:, :1])


def ngrams_of_texts(texts: Iterable[Tokens]) -> np.ndarray:
    grids = (ngram_grid(*pad(tokens), ORDER) for tokens in texts)
    found = (grid[grid != 0] for grid in grids)
    return sum_by_key(((keys, np.ones((len(keys), 1), np.float32)) for keys in found), 1)[0]


@kernel
def longest_known(slots: np.ndarray, offsets: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """[words, 2]: the length of the longest known n-gram that ends in each word, and that starts with it."""
    longest = np.zeros((len(keys), 2), np.int8)
    for segment in range(len(offsets) - 1):
        for start in range(offsets[segment], offsets[segment + 1]):
            key = keys[start]
            for end in range(start, min(start + ORDER, offsets[segment + 1])):
                if end > start:
                    key = combine(key, keys[end])
                if slots[slot_of(slots, len(slots) - 1, key), 0] == 0:
                    break
                longest[start, 1] = end - start + 1
                longest[end, 0] = max(longest[end, 0], end - start + 1)
    return longest


def backoff_behaviour(ending: np.ndarray) -> np.ndarray:
    """From 0.1 for an unknown word to 1 for a known trigram, by the longest n-gram ending in each word."""
    return _BEHAVIOUR[np.minimum(ending, 3), np.minimum(np.roll(ending, 1), 2)]
