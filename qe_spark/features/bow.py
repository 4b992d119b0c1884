"""The bag-of-words similarity of Basu et al. (2018), section 2.1.

Each MT word has a bag of the source words of the segments in which it was kept.
Stop words take no part, and punctuation counts among them.
"""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import pyarrow as pa

from qe_spark import storage
from qe_spark.compiled import groups_of, offsets_of, ranges
from qe_spark.config import ModelSettings
from qe_spark.features.blocks import Blocks, on_word_rows, word_rows
from qe_spark.features.group import Batch, FeatureGroup, View
from qe_spark.tables.build import merge_repeats
from qe_spark.tables.lookup import build_slots, look_up, number_keys
from qe_spark.tables.store import TableInfo
from qe_spark.text.hashing import combine_all
from qe_spark.text.stopwords import is_stop_word
from qe_spark.text.tokens import PUNCTUATION, Tokens

# A word is judged if it has a bag, and the source has some word to compare with it.
SIMILARITY_FEATURES = ("similarity", "judged")
_PAIRS_AT_ONCE = 4_000_000


def only(tokens: Tokens, kept: np.ndarray) -> Tokens:
    offsets = offsets_of(np.bincount(tokens.segments[kept], minlength=len(tokens)))
    return Tokens(offsets, tokens.start[kept], tokens.end[kept], tokens.types[kept], tokens.vocabulary)


def _is_content(tokens: Tokens, language: str) -> np.ndarray:
    return ~is_stop_word(tokens, language) & (tokens.kinds != PUNCTUATION)


def content_words(tokens: Tokens, language: str) -> Tokens:
    return only(tokens, _is_content(tokens, language))


def contexts_of_kept_words(view: View) -> Iterator[tuple[Tokens, Tokens]]:
    """Sources and the MT words that were kept, both without stop words."""
    for segments in view.segments():
        mt = segments.mt
        kept = (segments.labels["labels.words"][word_rows(mt)] == 0) & _is_content(
            mt, view.config.target_lang
        )
        yield content_words(segments.source, view.config.source_lang), only(mt, kept)


def similarity_block(mt: Tokens, similarity: np.ndarray, judged: np.ndarray) -> np.ndarray:
    return on_word_rows(mt, np.stack([similarity * judged, judged], axis=1, dtype=np.float32))


def _pairs(source: Tokens, mt: Tokens) -> tuple[np.ndarray, np.ndarray]:
    """Every source token with every MT token of its segment."""
    sizes = source.lengths[mt.segments]
    return ranges(source.offsets[mt.segments], sizes), np.repeat(np.arange(len(sizes)), sizes)


class BagOfWords(FeatureGroup):
    columns = {"bow.words": SIMILARITY_FEATURES}

    @classmethod
    def learn(cls, view: View, folder: str) -> None:
        def counted(source_keys: np.ndarray, mt_keys: np.ndarray) -> pa.Table:
            return pa.table(
                {"source_key": source_keys, "target_key": mt_keys, "count": np.ones(len(mt_keys))}
            )

        bags = counted(np.empty(0, np.int64), np.empty(0, np.int64))
        for sources, kept in contexts_of_kept_words(view):
            for rows in groups_of(sources.lengths * kept.lengths, _PAIRS_AT_ONCE):
                source, mt = sources.take(rows), kept.take(rows)
                contexts, words = _pairs(source, mt)
                bags = merge_repeats(pa.concat_tables([bags, counted(source.keys[contexts], mt.keys[words])]))
        contexts, words, counts = (column.to_numpy().copy() for column in bags.columns)
        numbers, firsts = number_keys(words)
        weights = counts / np.sqrt(np.bincount(numbers, counts**2))[numbers]
        # One table has each bag as a unit vector, under the key of both words, and the words that have a bag.
        keys = np.concatenate([combine_all(contexts, words), words[firsts]])
        values = np.concatenate([weights, np.ones(len(firsts))])
        storage.write_array(f"{folder}/bags.npy", build_slots(keys, values.view(np.int64)))

    def __init__(self, folder: Path, settings: ModelSettings, tables: Mapping[str, TableInfo]) -> None:
        self._bags, self._language = storage.map_array(folder / "bags.npy"), settings.source_lang

    def compute(self, batch: Batch) -> Blocks:
        source, mt = content_words(batch.source, self._language), batch.mt
        judged = (look_up(self._bags, mt.keys) != 0) & (source.lengths[mt.segments] > 0)
        known = only(mt, judged)
        contexts, words = _pairs(source, known)
        weights = look_up(self._bags, combine_all(source.keys[contexts], known.keys[words])).view(np.float64)
        repeats = number_keys(combine_all(source.keys, source.segments))[0]
        norms = np.sqrt(np.bincount(source.segments, np.bincount(repeats)[repeats], len(source)))
        similarity = np.zeros(len(judged))
        similarity[judged] = np.bincount(words, weights, len(known.types)) / norms[known.segments]
        return {"bow.words": similarity_block(mt, similarity, judged)}
