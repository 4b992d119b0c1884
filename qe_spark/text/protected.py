"""Spans that stay whole: placeholders, tags, entities and URLs.

Each matcher takes decoded text and a start, and returns where the span ends, or the start if there is none.
"""

import numpy as np

from qe_spark.compiled import inlined, kernel
from qe_spark.text.characters import DIGIT, SPACE, UNSPACED, UPPER

_LONGEST_FIELD = 80
_LONGEST_TAG = 2_000


def ascii_set(characters: str) -> np.ndarray:
    return np.array([chr(code) in characters for code in range(128)])


_CONVERSIONS = ascii_set("sdifuxXeEgGcopSr@")
_FORMAT_DETAILS = ascii_set("0123456789$-+#.*lhz")
_NOT_IN_URL = ascii_set('<>"')
_NOT_ENDING_URL = ascii_set(".,;:!?']")


@inlined
def is_in(characters: np.ndarray, code: int) -> bool:
    return code < 128 and characters[code]


@inlined
def _name_end(classes: np.ndarray, position: int) -> int:
    limit = position + _LONGEST_FIELD
    while classes[position] <= DIGIT and position < limit:
        position += 1
    return position


@kernel
def _braces_end(codes: np.ndarray, classes: np.ndarray, start: int, size: int) -> int:
    """`{0}`, `{0, number}` or `{{ name }}`, but not a sentence in braces."""
    depth = 2 if codes[start + 1] == ord("{") else 1
    for position in range(start + depth, min(size, start + _LONGEST_FIELD)):
        code = codes[position]
        if code == ord("}"):
            return position + depth if codes[position + depth - 1] == ord("}") else start
        may_space = code == ord(" ") and (depth == 2 or codes[position - 1] == ord(","))
        if code == ord("{") or (classes[position] == SPACE and not may_space):
            break
    return start


@kernel
def _percent_end(codes: np.ndarray, classes: np.ndarray, start: int) -> int:
    """`%s`, `%1$s`, `%.2f`, `%(name)s`, `%NAME%` or `%1`."""
    position = start + 1
    name_end = _name_end(classes, position)
    if name_end > position + 2 and codes[name_end] == ord("%"):
        return name_end + 1
    if codes[position] == ord("("):
        position = _name_end(classes, position + 1) + 1
        if codes[position - 1] != ord(")"):
            return start
    while is_in(_FORMAT_DETAILS, codes[position]):
        position += 1
    if is_in(_CONVERSIONS, codes[position]):
        return position + 1
    return name_end if classes[start + 1] == DIGIT else start


@kernel
def _tag_end(codes: np.ndarray, classes: np.ndarray, start: int, size: int) -> int:
    """`<b>`, `</b>`, `<x id="1"/>` or `<1>`."""
    name = start + 2 if codes[start + 1] == ord("/") else start + 1
    if classes[name] > DIGIT:
        return start
    for position in range(name, min(size, start + _LONGEST_TAG)):
        code = codes[position]
        if code == ord(">"):
            return position + 1
        if code == ord("<") or code == ord("\n") or (classes[name] == DIGIT and classes[position] == SPACE):
            break
    return start


@kernel
def placeholder_end(codes: np.ndarray, classes: np.ndarray, start: int, size: int) -> int:
    code = codes[start]
    if code == ord("{"):
        return _braces_end(codes, classes, start, size)
    if code == ord("<"):
        return _tag_end(codes, classes, start, size)
    if (code == ord("$") or code == ord("%")) and codes[start + 1] == ord("{"):
        end = _braces_end(codes, classes, start + 1, size)
        return end if end > start + 1 else start
    if code == ord("%"):
        end = _percent_end(codes, classes, start)
        # In "50%de" the sign belongs to the number.
        return start if start > 0 and classes[start - 1] == DIGIT and classes[end] <= UPPER else end
    if code == ord("&"):
        name = start + 2 if codes[start + 1] == ord("#") else start + 1
        end = _name_end(classes, name)
        return end + 1 if end > name + 1 and codes[end] == ord(";") else start
    return start


@inlined
def starts_url(codes: np.ndarray, start: int, word_end: int) -> bool:
    """Whether the letters from `start` to `word_end` are a scheme, or `www`, with more to come."""
    if codes[word_end] == ord(":"):
        return codes[word_end + 1] == ord("/") and codes[word_end + 2] == ord("/")
    www = codes[start] == ord("w") and codes[start + 1] == ord("w") and codes[start + 2] == ord("w")
    return www and word_end == start + 3 and codes[word_end] == ord(".")


@kernel
def url_end(codes: np.ndarray, classes: np.ndarray, start: int) -> int:
    end, open_brackets = start, 0
    while classes[end] != SPACE and classes[end] != UNSPACED and not is_in(_NOT_IN_URL, codes[end]):
        open_brackets += (codes[end] == ord("(")) - (codes[end] == ord(")"))
        if open_brackets < 0 or (codes[end] > 127 and classes[end] > UNSPACED):
            break
        end += 1
    while is_in(_NOT_ENDING_URL, codes[end - 1]):
        end -= 1
    return end
