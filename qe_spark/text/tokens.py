"""A batch of segments as flat arrays of tokens."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qe_spark.compiled import offsets_of, ranges, string_buffers
from qe_spark.text import scanner
from qe_spark.text.characters import class_table
from qe_spark.text.folding import fold_words
from qe_spark.text.hashing import phrase_keys
from qe_spark.text.languages import base_language
from qe_spark.text.scanner import NUMBER, PLACEHOLDER, PUNCTUATION, URL, WORD
from qe_spark.text.segmenters import segmenter, split_runs

__all__ = ["NUMBER", "PLACEHOLDER", "PUNCTUATION", "URL", "WORD", "Tokens", "base_language", "tokenize"]

_APOSTROPHES = {"en": scanner.APOSTROPHE_STARTS} | dict.fromkeys(("ca", "fr", "it"), scanner.APOSTROPHE_ENDS)
_DOTTED_ORDINALS = {
    "cs",
    "da",
    "de",
    "et",
    "fi",
    "hr",
    "hu",
    "is",
    "lv",
    "nb",
    "no",
    "pl",
    "sk",
    "sl",
    "sr",
    "tr",
}


class Vocabulary:
    """The distinct strings of a batch, with all that is worked out once for each."""

    def __init__(self, surface: pa.Array) -> None:
        self.surface = surface

    @cached_property
    def folded(self) -> pa.Array:
        return fold_words(self.surface)

    @cached_property
    def keys(self) -> np.ndarray:
        return phrase_keys(self.folded)

    @cached_property
    def kinds(self) -> np.ndarray:
        return scanner.classify(*string_buffers(self.folded), class_table())


@dataclass(frozen=True)
class Tokens:
    """Segment `s` holds tokens `offsets[s]` to `offsets[s + 1]`. Starts and ends count code points."""

    offsets: np.ndarray
    start: np.ndarray
    end: np.ndarray
    types: np.ndarray
    vocabulary: Vocabulary

    @classmethod
    def of_words(cls, offsets: np.ndarray, start: np.ndarray, end: np.ndarray, words: pa.Array) -> "Tokens":
        encoded = words.dictionary_encode()
        types = encoded.indices.to_numpy().copy()
        return cls(
            offsets, start.astype(np.int32), end.astype(np.int32), types, Vocabulary(encoded.dictionary)
        )

    @classmethod
    def from_lists(cls, lists: pa.Array | pa.ChunkedArray) -> "Tokens":
        """Tokens stored by `lists()`, placed as if joined by single spaces."""
        lists = lists.combine_chunks() if isinstance(lists, pa.ChunkedArray) else lists
        lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
        words, offsets = lists.flatten().cast(pa.string()), offsets_of(lengths)
        sizes = pc.utf8_length(words).to_numpy()
        places = offsets_of(sizes + 1)
        start = places[:-1] - np.repeat(places[offsets[:-1]], lengths)
        return cls.of_words(offsets, start, start + sizes, words)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def surface(self) -> pa.Array:
        return self.vocabulary.surface

    @property
    def folded(self) -> pa.Array:
        return self.vocabulary.folded

    @cached_property
    def keys(self) -> np.ndarray:
        return self.vocabulary.keys[self.types]

    @cached_property
    def kinds(self) -> np.ndarray:
        return self.vocabulary.kinds[self.types]

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    @cached_property
    def segments(self) -> np.ndarray:
        """The segment of each token."""
        return np.repeat(np.arange(len(self)), self.lengths)

    def text(self) -> pa.Array:
        return self.surface.take(self.types)

    def lists(self, folded: bool = False) -> pa.Array:
        words = (self.folded if folded else self.surface).take(self.types)
        return pa.ListArray.from_arrays(self.offsets.astype(np.int32), words)

    def take(self, rows: np.ndarray) -> "Tokens":
        """These segments, sharing the vocabulary."""
        lengths = self.lengths[rows]
        kept = ranges(self.offsets[rows], lengths)
        return replace(
            self,
            offsets=offsets_of(lengths),
            start=self.start[kept],
            end=self.end[kept],
            types=self.types[kept],
        )


def tokenize(
    texts: pa.Array | pa.ChunkedArray | Sequence[str], language: str, tokenized: bool = False
) -> Tokens:
    """Cut each text into tokens. Text that is `tokenized` already is cut at white space only."""
    if isinstance(texts, pa.ChunkedArray):
        texts = texts.combine_chunks()
    strings = (
        texts.cast(pa.large_string()) if isinstance(texts, pa.Array) else pa.array(texts, pa.large_string())
    )
    data, bounds = string_buffers(strings.fill_null("") if strings.null_count else strings)
    language = base_language(language)
    apostrophe = _APOSTROPHES.get(language, scanner.APOSTROPHE_JOINS)
    offsets, spans = scanner.scan(
        data, bounds, class_table(), tokenized, apostrophe, language in _DOTTED_ORDINALS
    )
    if not tokenized and (cut := segmenter(language)):
        offsets, spans = split_runs(data, offsets, spans, cut)
    content, word_bounds = scanner.gather(data, spans)
    words = pa.StringArray.from_buffers(len(spans), pa.py_buffer(word_bounds), pa.py_buffer(content))
    return Tokens.of_words(offsets, spans[:, 0], spans[:, 1], words)
