"""How familiar a word and its context are, from n-gram counts of the post-edits and the sources.

Rare words also count by their class: their shape and ending, which stand in for a part of speech.
"""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from qe_spark.compiled import offsets_of
from qe_spark.config import ModelSettings
from qe_spark.features.blocks import Blocks, on_word_rows
from qe_spark.features.counts import Values, log_counts, sum_by_key, write_values
from qe_spark.features.group import Batch, FeatureGroup, View
from qe_spark.features.templates import Templates
from qe_spark.tables.store import TableInfo
from qe_spark.text.hashing import combine_all
from qe_spark.text.spelling import spelling
from qe_spark.text.tokens import WORD, Tokens

IDENTITIES = 4096
# A word this common is a class of its own.
_COMMON = 4e-4
_START = 2

_TEMPLATES = {
    "target": Templates(
        "stem", "word word+1", "word-1 word word+1", "word-1 word word+1 word+2",
        "word stem+1", "stem stem+1",
        "class", "class class+1", "class-1 class class+1", "class-1 class class+1 class+2",
        "word class+1", "class word+1", "word-1 word+1", "word word+2",
    ),
    "source": Templates("stem", "word word+1", "word-1 word word+1"),
}  # fmt: skip
Layers = dict[str, np.ndarray]


class Words:
    """One language's word counts, and the classes that follow from them."""

    def __init__(self, folder: Path, side: str) -> None:
        self._values = Values(folder / f"{side}_words.npy")

    def layers(self, tokens: Tokens, lead: bool) -> Layers:
        """Keys of each token, and its log `count`. With `lead`, a row for no word starts each segment."""
        spelt, values = spelling(tokens), self._values[tokens.keys]
        shape = spelt.shape[tokens.types] * 8 + tokens.kinds
        ending = np.where((tokens.kinds == WORD) & (shape < 8 * 2), spelt.ending[tokens.types], 0)
        classes = np.where(values[:, 1] > 0, tokens.keys, combine_all(ending, shape))
        layers = {
            "word": tokens.keys,
            "stem": spelt.stem[tokens.types],
            "class": classes,
            "shape": shape,
            "ending": ending,
            "count": values[:, 0],
        }
        return {name: on_word_rows(tokens, keys, _START) for name, keys in layers.items()} if lead else layers


def _ones(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return keys.ravel(), np.ones((keys.size, 1), np.float32)


def row_offsets(tokens: Tokens, lead: bool) -> np.ndarray:
    return offsets_of(tokens.lengths + 1) if lead else tokens.offsets


class Fluency(FeatureGroup):
    columns = {
        "fluency.words": ["word", *_TEMPLATES["target"].names],
        "fluency.source_words": ["word", *_TEMPLATES["source"].names],
    }

    @classmethod
    def learn(cls, view: View, folder: str) -> None:
        def texts(side: str) -> Iterator[Tokens]:
            return (getattr(segments, side) for segments in view.segments())

        for side in _TEMPLATES:
            keys, counts = sum_by_key((_ones(tokens.keys) for tokens in texts(side)), 1)
            common = counts > max(3, _COMMON * counts.sum())
            write_values(f"{folder}/words/{side}_words.npy", keys, np.hstack([log_counts(counts), common]))
        for side, templates in _TEMPLATES.items():
            words, lead = Words(view.learnt("fluency/words"), side), side == "target"
            stream = (
                templates.keys(row_offsets(tokens, lead), words.layers(tokens, lead))
                for tokens in texts(side)
            )
            keys, counts = sum_by_key(map(_ones, stream), 1)
            write_values(f"{folder}/{side}_ngrams.npy", keys, log_counts(counts))

    def __init__(self, folder: Path, settings: ModelSettings, tables: Mapping[str, TableInfo]) -> None:
        self._words = {side: Words(folder / "words", side) for side in _TEMPLATES}
        self._ngrams = {side: Values(folder / f"{side}_ngrams.npy") for side in _TEMPLATES}

    def compute(self, batch: Batch) -> Blocks:
        blocks = {}
        for side, level, tokens in (("target", "words", batch.mt), ("source", "source_words", batch.source)):
            lead = side == "target"
            layers = batch.layers[level] = self._words[side].layers(tokens, lead)
            ngrams = self._ngrams[side][_TEMPLATES[side].keys(row_offsets(tokens, lead), layers)][..., 0]
            blocks[f"fluency.{level}"] = np.column_stack([layers["count"], ngrams])
            blocks[f"identities.{level}"] = (layers["class"] % IDENTITIES).astype(np.int32)
        return blocks
