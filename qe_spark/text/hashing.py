"""64-bit keys of words and phrases. Stored tables and models depend on these exact values."""

import numpy as np
import pyarrow as pa

from qe_spark.compiled import inlined, kernel, string_buffers

BOS, EOS = "<s>", "</s>"
_SPACE = ord(" ")


@inlined
def combine(left: int, right: int) -> int:
    """The key of a sequence, from the key of its start and the key of its next item. Never 0."""
    value = np.uint64(left) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(right)
    value = (value ^ (value >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
    return np.int64((value ^ (value >> np.uint64(29))) | np.uint64(1 << 62))  # type: ignore[return-value]


@inlined
def key_of(symbols: np.ndarray, start: int, end: int) -> int:
    """FNV-1a over bytes or code points, then mixed."""
    value = np.uint64(0xCBF29CE484222325)
    for position in range(start, end):
        value = (value ^ np.uint64(symbols[position])) * np.uint64(0x100000001B3)
    return combine(0, value)  # type: ignore[arg-type]


@kernel
def _phrase_keys(data: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    keys = np.empty(len(bounds) - 1, np.int64)
    for phrase in range(len(keys)):
        start, end = bounds[phrase], bounds[phrase + 1]
        for position in range(start, end + 1):
            if position == end or data[position] == _SPACE:
                word = key_of(data, start, position)
                keys[phrase] = word if start == bounds[phrase] else combine(keys[phrase], word)
                start = position + 1
    return keys


def phrase_keys(phrases: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """Keys of folded words, or of folded words joined by single spaces."""
    whole = phrases.combine_chunks() if isinstance(phrases, pa.ChunkedArray) else phrases
    return _phrase_keys(*string_buffers(whole))


@kernel
def combine_all(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    keys = np.empty(len(left), np.int64)
    for row in range(len(left)):
        keys[row] = combine(left[row], right[row])
    return keys
