"""The n-grams of segments, with a boundary word at each end."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qe_spark.compiled import kernel, offsets_of, ranges
from qe_spark.tables.lookup import number_keys
from qe_spark.text.hashing import BOS, EOS, combine, phrase_keys
from qe_spark.text.tokens import Tokens

_BOUNDARIES = pa.array([BOS, EOS])


class Padded(NamedTuple):
    """Segments as `<s> words </s>`: the bounds of each, and the key of each word."""

    offsets: np.ndarray
    keys: np.ndarray


def padded_index(tokens: Tokens) -> np.ndarray:
    """Where each token stands among the padded ones."""
    return np.arange(len(tokens.types)) + 2 * tokens.segments + 1


def pad_values(tokens: Tokens, values: np.ndarray, first: int, last: int) -> np.ndarray:
    """A value for each token, with these two around each segment's."""
    padded = np.full(len(values) + 2 * len(tokens), last, values.dtype)
    padded[tokens.offsets[:-1] + 2 * np.arange(len(tokens))] = first
    padded[padded_index(tokens)] = values
    return padded


def pad(tokens: Tokens, keys: np.ndarray | None = None) -> Padded:
    """Pad the words' keys, or other keys of the same tokens."""
    first, last = phrase_keys(_BOUNDARIES)
    offsets = tokens.offsets + 2 * np.arange(len(tokens) + 1)
    return Padded(offsets, pad_values(tokens, tokens.keys if keys is None else keys, first, last))


@kernel
def ngram_grid(offsets: np.ndarray, keys: np.ndarray, longest: int) -> np.ndarray:
    """[longest, len(keys)]: row n-1 has the key of the n-gram that starts at each word, or 0 if none fits."""
    grid = np.zeros((longest, len(keys)), np.int64)
    grid[0] = keys
    for extra in range(1, longest):
        for segment in range(len(offsets) - 1):
            for start in range(offsets[segment], offsets[segment + 1] - extra):
                grid[extra, start] = combine(grid[extra - 1, start], keys[start + extra])
    return grid


def distinct_ngrams(tokens: Tokens, longest: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The key of each distinct n-gram, and the padded start and the length of one occurrence."""
    grid = ngram_grid(*pad(tokens), longest)
    places = np.flatnonzero(grid)
    places = places[number_keys(grid.ravel()[places])[1]]
    extra, starts = np.divmod(places, grid.shape[1])
    return grid.ravel()[places], starts, extra + 1


def phrase_text(tokens: Tokens, starts: np.ndarray, lengths: np.ndarray) -> pa.Array:
    """The folded text of the phrases at these padded positions."""
    words = pa.concat_arrays([tokens.folded, _BOUNDARIES])
    types = pad_values(tokens, tokens.types, len(words) - 2, len(words) - 1)
    phrases = pa.LargeListArray.from_arrays(offsets_of(lengths), words.take(types[ranges(starts, lengths)]))
    return pc.binary_join(phrases, " ")
