"""The baseline features of Esplà-Gomis et al. (2019), section 5.4, from plain text."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from qe_spark import storage
from qe_spark.config import ModelSettings
from qe_spark.features.blocks import Blocks, on_word_rows, word_rows
from qe_spark.features.group import Batch, FeatureGroup, View
from qe_spark.features.language_model import backoff_behaviour, longest_known, ngram_set, ngrams_of_texts
from qe_spark.features.lexical import Lexical
from qe_spark.features.pseudo_reference import in_pseudo_reference, senses
from qe_spark.features.word_classes import PartsOfSpeech, SpellingClasses, has_tagger
from qe_spark.tables.ngrams import pad, padded_index
from qe_spark.tables.store import TableInfo
from qe_spark.text.spelling import CAPITALISED, INNER_CAPITAL, spelling
from qe_spark.text.stopwords import is_stop_word
from qe_spark.text.tokens import NUMBER, PUNCTUATION, Tokens

_FEATURES = (
    "stop_word", "punctuation", "proper_noun", "digit", "source_length", "length", "length_ratio",
    "longest_ending", "longest_starting", "backoff_last", "backoff_middle", "backoff_first",
    "unaligned", "source_longest_ending", "source_longest_starting",
)  # fmt: skip
# The weight from which a word's likeliest link counts as an alignment.
_ALIGNED = 0.1
_LINK_WEIGHT = list(Lexical.columns["lexical.words"]).index("link_weight")


def _table_features(table: TableInfo) -> list[str]:
    """An engine gives one translation of anything, so it knows nothing of senses."""
    return ["pseudo_reference"] * table.forward + ["senses", "source_senses"] * (not table.engine)


class Baseline(FeatureGroup):
    """Networks read it together with `fluency` and `lexical`, which gives each word's aligned source word."""

    @classmethod
    def learn(cls, view: View, folder: str) -> None:
        for side, arpa in (("source", view.config.source_arpa), ("target", view.config.target_arpa)):
            if arpa:
                from qe_spark.features.arpa import read_arpa

                keys = read_arpa(arpa)[0]
            else:
                keys = ngrams_of_texts(getattr(segments, side) for segments in view.segments())
            storage.write_array(f"{folder}/{side}_ngrams.npy", ngram_set(keys))
        # A class must mean the same in every fold, so all folds count. No post-edit is read.
        whole = replace(view, fold=None)
        for side in ("source", "mt"):
            texts = (getattr(segments, side) for segments in whole.segments())
            SpellingClasses.learn(texts, f"{folder}/{side}_classes.npy")

    def __init__(self, folder: Path, settings: ModelSettings, tables: Mapping[str, TableInfo]) -> None:
        self._language, self._tables = settings.target_lang, tables
        self._ngrams = {
            side: storage.map_array(folder / f"{side}_ngrams.npy") for side in ("source", "target")
        }
        # By block: the side that is classed, and how.
        self._classes: dict[str, tuple[str, PartsOfSpeech | SpellingClasses]] = {}
        for side, language in (("mt", settings.target_lang), ("source", settings.source_lang)):
            self._classes[f"baseline.{side}_class.words"] = (
                side,
                SpellingClasses(folder / f"{side}_classes.npy"),
            )
            if settings.part_of_speech and has_tagger(language):
                self._classes[f"baseline.{side}_tag.words"] = side, PartsOfSpeech(language)
        self.columns = {
            "baseline.words": _FEATURES,
            **{block: classes.names for block, (_, classes) in self._classes.items()},
            **{
                f"baseline.table.{name}.words": _table_features(info)
                for name, info in tables.items()
                if _table_features(info)
            },
        }

    def compute(self, batch: Batch) -> Blocks:
        source, mt = batch.source, batch.mt
        rows = word_rows(mt)
        weight = batch.blocks["lexical.words"][rows, _LINK_WEIGHT]
        aligned = weight >= _ALIGNED
        partners = np.where(aligned, source.offsets[mt.segments] + batch.blocks["links.words"][rows], -1)

        def of_partner(values: np.ndarray) -> np.ndarray:
            return np.append(values, values.dtype.type(0))[partners]

        source_longest = longest_known(self._ngrams["source"], *pad(source))[padded_index(source)]
        features = [
            *self._token_classes(mt),
            *_lengths(source, mt),
            *self._fluency(mt),
            ~aligned,
            *map(of_partner, source_longest.T),
        ]
        blocks = {"baseline.words": on_word_rows(mt, np.stack(features, axis=1, dtype=np.float32))}
        for block, (side, classes) in self._classes.items():
            numbers = classes(mt) if side == "mt" else of_partner(classes(source))
            one_hot = np.eye(len(classes.names) + 1, len(classes.names), -1, np.int8)
            blocks[block] = one_hot.take(on_word_rows(mt, numbers), axis=0)
        for name, info in self._tables.items():
            index, features = batch.tables[name], []
            if info.forward:
                features.append(in_pseudo_reference(source, mt, index, info.longest_source))
            if not info.engine:
                features += [
                    senses(mt, index.backward_slots),
                    of_partner(senses(source, index.forward_slots)),
                ]
            if features:
                blocks[f"baseline.table.{name}.words"] = on_word_rows(mt, np.stack(features, axis=1))
        return blocks

    def _token_classes(self, mt: Tokens) -> list[np.ndarray]:
        """As in the organisers' features, any word in title case counts as a proper noun."""
        title_case = spelling(mt).shape[mt.types] & (CAPITALISED | INNER_CAPITAL) == CAPITALISED
        return [is_stop_word(mt, self._language), mt.kinds == PUNCTUATION, title_case, mt.kinds == NUMBER]

    def _fluency(self, mt: Tokens) -> list[np.ndarray]:
        longest, places = longest_known(self._ngrams["target"], *pad(mt)), padded_index(mt)
        behaviour, last = backoff_behaviour(longest[:, 0]), pad(mt).offsets[mt.segments + 1] - 1
        return [*longest[places].T, *(behaviour[np.minimum(places + ahead, last)] for ahead in range(3))]


def _lengths(source: Tokens, mt: Tokens) -> np.ndarray:
    return np.stack([source.lengths, mt.lengths, source.lengths / np.maximum(mt.lengths, 1)])[:, mt.segments]
