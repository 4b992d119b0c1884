"""The form under which a word is looked up: unescaped, NFC and case-folded."""

import unicodedata

import pyarrow as pa
import pyarrow.compute as pc

# What Moses escapes. The ampersand comes last, so that nothing is unescaped twice.
_ESCAPES = {
    "&apos;": "'",
    "&quot;": '"',
    "&lt;": "<",
    "&gt;": ">",
    "&#124;": "|",
    "&#91;": "[",
    "&#93;": "]",
    "&amp;": "&",
}


def fold(text: str) -> str:
    if "&" in text:
        for escaped, plain in _ESCAPES.items():
            text = text.replace(escaped, plain)
    return unicodedata.normalize("NFC", unicodedata.normalize("NFC", text).casefold()).replace("’", "'")


def fold_words(words: pa.Array) -> pa.Array:
    """Fold each word, in one pass over all. A space inside a tag becomes `_`, as spaces part phrases."""
    if not len(words):
        return words
    joined = pc.binary_join(pa.ListArray.from_arrays([0, len(words)], words), "\n")[0].as_py()
    return pc.split_pattern(pa.array([fold(joined).replace(" ", "_")]), "\n").flatten()
