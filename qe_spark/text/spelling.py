"""What the letters of a word say about it: its stem, ending, shape and likeness to other words."""

import unicodedata
from functools import cache
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from qe_spark.compiled import inlined, kernel, string_buffers
from qe_spark.text.characters import DIGIT, LOWER, UNSPACED, UPPER, class_table, decode, text_buffer
from qe_spark.text.hashing import combine, key_of
from qe_spark.text.tokens import Tokens, Vocabulary

STEM_LETTERS = 4
CAPITALISED, INNER_CAPITAL, HAS_DIGIT, HYPHENATED, UNSPACED_SCRIPT = (1 << bit for bit in range(5))
_LATIN_END = 0x250


class Spelling(NamedTuple):
    """A row for each type of a vocabulary."""

    stem: np.ndarray  # key of the first letters
    ending: np.ndarray  # key of the last letters
    shape: np.ndarray  # bits such as CAPITALISED
    letters: np.ndarray  # length in code points
    bigrams: np.ndarray  # [V, 3]: a 128-bit set of letter pairs without accents, and its size


@cache
def _unaccented() -> np.ndarray:
    plain = [ord(unicodedata.normalize("NFD", chr(code))[0]) for code in range(_LATIN_END)]
    # Cognates often differ in just these.
    plain[ord("k")], plain[ord("z")], plain[ord("y")] = ord("c"), ord("s"), ord("i")
    return np.array(plain)


@inlined
def count_bits(value: int) -> int:
    bits = np.uint64(value)
    bits -= (bits >> np.uint64(1)) & np.uint64(0x5555555555555555)
    bits = (bits & np.uint64(0x3333333333333333)) + ((bits >> np.uint64(2)) & np.uint64(0x3333333333333333))
    bits = (bits + (bits >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.int64((bits * np.uint64(0x0101010101010101)) >> np.uint64(56))  # type: ignore[return-value]


@inlined
def likeness(left: np.ndarray, row: int, right: np.ndarray, other: int) -> float:
    """The Dice coefficient of two words' letter pairs, from rows of `Spelling.bigrams`."""
    shared = count_bits(left[row, 0] & right[other, 0]) + count_bits(left[row, 1] & right[other, 1])
    return np.float32(2 * shared) / np.float32(left[row, 2] + right[other, 2])  # type: ignore[return-value]


@kernel
def _shapes(data: np.ndarray, bounds: np.ndarray, table: np.ndarray) -> np.ndarray:
    shapes = np.zeros(len(bounds) - 1, np.int64)
    text = text_buffer(bounds)
    for row in range(len(shapes)):
        for position in range(decode(data, bounds[row], bounds[row + 1], table, text)):
            kind = text[1, position]
            if kind != LOWER:
                shapes[row] |= (kind == UPPER) * (INNER_CAPITAL if position else CAPITALISED)
                shapes[row] |= (kind == DIGIT) * HAS_DIGIT + (kind == UNSPACED) * UNSPACED_SCRIPT
                shapes[row] |= (text[0, position] == ord("-")) * HYPHENATED
    return shapes


@kernel
def _letters(data: np.ndarray, bounds: np.ndarray, table: np.ndarray, unaccented: np.ndarray) -> tuple:
    count = len(bounds) - 1
    stem, ending, letters = np.empty(count, np.int64), np.empty(count, np.int64), np.empty(count, np.int64)
    bigrams = np.zeros((count, 3), np.int64)
    text = text_buffer(bounds)
    codes = text[0]
    for row in range(count):
        size = decode(data, bounds[row], bounds[row + 1], table, text)
        dense = text[1, 0] == UNSPACED  # where one character is as telling as a stem
        stem[row] = combine(1, key_of(codes, 0, min(size, 1 if dense else STEM_LETTERS)))
        ending[row] = combine(2, key_of(codes, max(0, size - (1 if dense else 2)), size))
        letters[row] = size
        previous = 32
        for position in range(size + 1):
            code = unaccented[codes[position]] if codes[position] < _LATIN_END else codes[position]
            bit = combine(previous, code) & 127
            bigrams[row, bit >> 6] |= 1 << (bit & 63)
            previous = code
        bigrams[row, 2] = count_bits(bigrams[row, 0]) + count_bits(bigrams[row, 1])
    return stem, ending, letters, bigrams


_known: WeakKeyDictionary[Vocabulary, Spelling] = WeakKeyDictionary()


def spelling(tokens: Tokens) -> Spelling:
    """Index the result by `tokens.types`."""
    if tokens.vocabulary not in _known:
        stem, ending, letters, bigrams = _letters(
            *string_buffers(tokens.folded), class_table(), _unaccented()
        )
        shape = _shapes(*string_buffers(tokens.surface), class_table())
        _known[tokens.vocabulary] = Spelling(stem, ending, shape, letters, bigrams)
    return _known[tokens.vocabulary]
