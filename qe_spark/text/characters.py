"""Code points and their classes, for the compiled tokeniser."""

import unicodedata
from functools import cache

import numpy as np

from qe_spark.compiled import inlined

# The order matters: up to MARK they continue a word, and up to DIGIT they start one.
LOWER, UPPER, DIGIT, MARK, INVISIBLE, UNSPACED, SYMBOL, SPACE = range(8)

_TABLE_SIZE = 0x20000
_BY_CATEGORY = {"Lu": UPPER, "Lt": UPPER, "Cf": INVISIBLE, "Cc": INVISIBLE, "Nd": DIGIT}
_BY_GROUP = {"L": LOWER, "M": MARK, "N": LOWER}
# Thai, kana and Han: scripts that do not space their words.
_UNSPACED_BLOCKS = ((0x0E01, 0x0E4F), (0x3005, 0x30FF), (0x3400, 0x9FFF), (0xF900, 0xFAFF), (0xFF66, 0xFF9F))
_SKIN_TONES = slice(0x1F3FB, 0x1F400)


@cache
def class_table() -> np.ndarray:
    characters = list(map(chr, range(_TABLE_SIZE)))
    categories = list(map(unicodedata.category, characters))
    known = {name: _BY_CATEGORY.get(name, _BY_GROUP.get(name[0], SYMBOL)) for name in set(categories)}
    table = np.array(list(map(known.get, categories)), np.uint8)
    for first, last in _UNSPACED_BLOCKS:
        block = table[first : last + 1]
        block[block == LOWER] = UNSPACED
    table[_SKIN_TONES] = MARK
    table[ord("_")] = LOWER
    table[list(map(ord, filter(str.isspace, characters)))] = SPACE
    return table


@inlined
def decode(data: np.ndarray, start: int, end: int, table: np.ndarray, text: np.ndarray) -> int:
    """Fill the rows of `text` with code points, classes and byte offsets. Spaces follow the last."""
    size = 0
    while start < end:
        lead = np.int32(data[start])
        width = 1 if lead < 0x80 else 2 if lead < 0xE0 else 3 if lead < 0xF0 else 4
        code = lead if width == 1 else lead & (0xFF >> (width + 1))
        for extra in range(1, width):
            code = (code << 6) | (data[start + extra] & 0x3F)
        text[0, size] = code
        text[1, size] = table[code] if code < _TABLE_SIZE else UNSPACED if code < 0x40000 else MARK
        text[2, size] = start
        start += width
        size += 1
    for position in range(size, size + LOOKAHEAD):
        text[0, position], text[1, position], text[2, position] = 32, SPACE, end
    return size


LOOKAHEAD = 6


@inlined
def text_buffer(bounds: np.ndarray) -> np.ndarray:
    """Room for `decode` to hold the longest of the strings."""
    longest = 0
    for row in range(len(bounds) - 1):
        longest = max(longest, bounds[row + 1] - bounds[row])
    return np.empty((3, longest + LOOKAHEAD), np.int64)
