"""The compiled tokeniser. It follows the Moses conventions, which WMT training files use."""

import numpy as np

from qe_spark.compiled import inlined, kernel
from qe_spark.text.characters import (
    DIGIT,
    INVISIBLE,
    LOWER,
    MARK,
    SPACE,
    UNSPACED,
    UPPER,
    decode,
    text_buffer,
)
from qe_spark.text.protected import ascii_set, is_in, placeholder_end, starts_url, url_end

WORD, NUMBER, PUNCTUATION, PLACEHOLDER, URL = range(5)
# Where an apostrophe between letters goes: "don 't", "l' homme" or "auto's".
APOSTROPHE_STARTS, APOSTROPHE_ENDS, APOSTROPHE_JOINS = range(3)

_ZERO_WIDTH_SPACE, _JOINER, _FIRST_FLAG, _LAST_FLAG = 0x200B, 0x200D, 0x1F1E6, 0x1F1FF
_CONSONANTS = ascii_set("bcdfghjklmnpqrstvwxzBCDFGHJKLMNPQRSTVWXZ")


@inlined
def _is_apostrophe(code: int) -> bool:
    return code == ord("'") or code == ord("’")


@inlined
def _run_end(codes: np.ndarray, classes: np.ndarray, position: int) -> int:
    """Soft hyphens and joiners stay inside a word; direction marks after it do not."""
    while classes[position] <= MARK or (
        classes[position] == INVISIBLE
        and classes[position + 1] <= MARK
        and codes[position] != _ZERO_WIDTH_SPACE
    ):
        position += 1
    return position


@kernel
def _joins(codes: np.ndarray, classes: np.ndarray, position: int, apostrophe: int) -> bool:
    """Whether the character between two runs of letters or digits keeps them one token."""
    code = codes[position]
    if code == ord("-") or code == ord(".") or code == ord("@") or code == 0x2011:
        return True
    if classes[position - 1] != DIGIT or classes[position + 1] != DIGIT:
        return apostrophe == APOSTROPHE_JOINS and _is_apostrophe(code)
    if code == 0xA0 or code == 0x202F:
        return (
            classes[position + 2] == DIGIT
            and classes[position + 3] == DIGIT
            and classes[position + 4] != DIGIT
        )
    return code == ord(",") or code == ord(":") or _is_apostrophe(code)


@kernel
def _keeps_period(
    codes: np.ndarray, classes: np.ndarray, start: int, end: int, size: int, ordinals: bool
) -> bool:
    """Whether the period at `end` marks an abbreviation or an ordinal, and not the end of a sentence."""
    if end + 2 >= size or codes[end + 1] == ord(".") or classes[end + 2] == SPACE:
        return False
    if classes[end + 1] == SPACE and classes[end + 2] == LOWER and codes[end + 2] < 0x530:
        return True
    if classes[end - 1] == DIGIT:
        return ordinals and end - start <= 2
    consonants = end - start <= 3  # as in "Mr." or "bzw."
    for position in range(start, end):
        if codes[position] == ord("."):
            return end - position <= 3
        consonants = consonants and is_in(_CONSONANTS, codes[position])
        consonants = consonants and (position == start or classes[position] == LOWER)
    return consonants or end - start == 1


@kernel
def _word_end(
    codes: np.ndarray, classes: np.ndarray, start: int, end: int, size: int, apostrophe: int, ordinals: bool
) -> int:
    """Extend a run of letters or digits that something other than a plain space follows."""
    if starts_url(codes, start, end):
        return url_end(codes, classes, start)
    while classes[end + 1] <= DIGIT and _joins(codes, classes, end, apostrophe):
        end = _run_end(codes, classes, end + 1)
    code = codes[end]
    if code == ord("."):
        return end + _keeps_period(codes, classes, start, end, size, ordinals)
    if code == ord("-"):
        return end + (classes[end + 1] == SPACE or codes[end + 1] == ord(","))
    return end + (apostrophe == APOSTROPHE_ENDS and _is_apostrophe(code) and classes[end + 1] <= UPPER)


@kernel
def _symbol_end(codes: np.ndarray, classes: np.ndarray, start: int, size: int, apostrophe: int) -> int:
    end = placeholder_end(codes, classes, start, size)
    if end > start:
        return end
    code, end = codes[start], start + 1
    after_word = start > 0 and classes[start - 1] <= MARK
    if apostrophe == APOSTROPHE_STARTS and _is_apostrophe(code) and after_word and classes[end] <= UPPER:
        return _run_end(codes, classes, end)
    while code == ord(".") and codes[end] == code:
        end += 1
    if _FIRST_FLAG <= code <= _LAST_FLAG and _FIRST_FLAG <= codes[end] <= _LAST_FLAG:
        end += 1
    while classes[end] == MARK or (codes[end] == _JOINER and classes[end + 1] != SPACE):
        end += 2 if codes[end] == _JOINER else 1
    return end


@kernel
def scan(
    data: np.ndarray, bounds: np.ndarray, table: np.ndarray, tokenized: bool, apostrophe: int, ordinals: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Token offsets [n+1], and rows [T, 5] of start and end in characters, the same in bytes, first class."""
    offsets = np.zeros(len(bounds), np.int64)
    spans = np.empty((bounds[-1] - bounds[0], 5), np.int64)  # pages never written cost nothing
    text = text_buffer(bounds)
    codes, classes, places = text[0], text[1], text[2]
    count = 0
    for row in range(len(bounds) - 1):
        size = decode(data, bounds[row], bounds[row + 1], table, text)
        start = 0
        while start < size:
            first, end = classes[start], start + 1
            if first == SPACE or (first == INVISIBLE and not tokenized):
                start = end
                continue
            after_word = start > 0 and classes[start - 1] <= MARK
            signed = codes[start] == ord("-") and classes[end] <= DIGIT and not after_word
            if tokenized:
                while classes[end] != SPACE:
                    end += 1
            elif first <= DIGIT or (signed and (start == 0 or codes[start - 1] != ord("-"))):
                end = _run_end(codes, classes, end)
                if codes[end] != ord(" "):
                    end = _word_end(codes, classes, start, end, size, apostrophe, ordinals)
            elif first == UNSPACED:
                while classes[end] == UNSPACED or classes[end] == MARK:
                    end += 1
            else:
                end = _symbol_end(codes, classes, start, size, apostrophe)
            spans[count, 0], spans[count, 1] = start, end
            spans[count, 2], spans[count, 3], spans[count, 4] = places[start], places[end], first
            count += 1
            start = end
        offsets[row + 1] = count
    return offsets, spans[:count]


@kernel
def gather(data: np.ndarray, spans: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The tokens' bytes and offsets, as an Arrow string array holds them."""
    bounds = np.zeros(len(spans) + 1, np.int32)
    for token in range(len(spans)):
        bounds[token + 1] = bounds[token] + spans[token, 3] - spans[token, 2]
    content = np.empty(bounds[-1], np.uint8)
    for token in range(len(spans)):
        shift = spans[token, 2] - bounds[token]
        for position in range(bounds[token], bounds[token + 1]):
            content[position] = data[position + shift]
    return content, bounds


@kernel
def classify(data: np.ndarray, bounds: np.ndarray, table: np.ndarray) -> np.ndarray:
    """The kind of each token."""
    kinds = np.empty(len(bounds) - 1, np.uint8)
    text = text_buffer(bounds)
    codes, classes = text[0], text[1]
    for row in range(len(kinds)):
        size = decode(data, bounds[row], bounds[row + 1], table, text)
        letters = digits = 0
        for position in range(size):
            letters += classes[position] <= UPPER or classes[position] == UNSPACED
            digits += classes[position] == DIGIT
        if letters < size and placeholder_end(codes, classes, 0, size) == size:
            kinds[row] = PLACEHOLDER
        elif 3 < letters < size and starts_url(codes, 0, _run_end(codes, classes, 0)):
            kinds[row] = URL
        else:
            kinds[row] = WORD if letters else NUMBER if digits else PUNCTUATION
    return kinds
