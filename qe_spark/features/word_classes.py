"""Classes of words: by their spelling in any language, and by a part-of-speech tagger in some."""

from collections.abc import Iterable
from functools import cache, lru_cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np

from qe_spark import storage
from qe_spark.errors import missing_extra
from qe_spark.features.counts import sum_by_key
from qe_spark.tables.lookup import build_slots, look_up
from qe_spark.text.hashing import combine_all
from qe_spark.text.spelling import spelling
from qe_spark.text.tokens import WORD, Tokens, base_language

TAGGED_LANGUAGES = {"de": "ger", "en": "en", "nl": "dutch"}
CLASSES = 48
# The tagger's time grows with the square of a word's length.
_LONGEST_WORD = 40


def has_tagger(language: str) -> bool:
    return base_language(language) in TAGGED_LANGUAGES


@cache
def load_tagger(language: str) -> Any:
    try:
        from HanTa.HanoverTagger import HanoverTagger
    except ImportError:
        raise missing_extra("part_of_speech", "tagger") from None
    # By its whole path, as HanTa would first try to unpickle a file of that name in the working directory.
    tagger = HanoverTagger(
        str(files("HanTa") / f"morphmodel_{TAGGED_LANGUAGES[base_language(language)]}.pgz")
    )
    # Nearly all the time goes into analysing the same words again.
    tagger._tag_word = lru_cache(maxsize=200_000)(tagger._tag_word)
    return tagger


class PartsOfSpeech:
    """HanTa's tags, numbered from 1."""

    def __init__(self, language: str) -> None:
        self._tagger = tagger = load_tagger(language)
        numbers = {tag for followers in tagger.LP_trans_word.values() for tag in followers}
        tags = {tagger.int2tag[number] for number in numbers} - {"END"}
        # Dutch has hundreds, such as `N(soort,ev,basis)`, of which only the word class is kept.
        plain = {tag: tag.partition("(")[0] if len(tags) > 2 * CLASSES else tag for tag in tags}
        self.names = sorted(set(plain.values()))
        self._numbers = {tag: self.names.index(name) + 1 for tag, name in plain.items()}

    def __call__(self, tokens: Tokens) -> np.ndarray:
        segments = ([word[-_LONGEST_WORD:] for word in words] for words in tokens.lists().to_pylist())
        tags = (tag for words in segments for tag in self._tagger.tag_sent(words, taglevel=0))
        return np.fromiter((self._numbers.get(tag, 0) for tag in tags), np.int64, len(tokens.types))


def _forms(tokens: Tokens) -> np.ndarray:
    """The key of each word's shape and, in lower case, its ending."""
    spelt = spelling(tokens)
    shape = spelt.shape[tokens.types]
    plain = (tokens.kinds == WORD) & (shape == 0)
    return combine_all(np.where(plain, spelt.ending[tokens.types], 0), shape * 8 + tokens.kinds)


class SpellingClasses:
    """The commonest words, and the commonest shapes and endings of the others, numbered from 1."""

    names = [f"class_{number}" for number in range(1, CLASSES + 1)]

    @staticmethod
    def learn(texts: Iterable[Tokens], location: str) -> None:
        def counted(tokens: Tokens) -> tuple[np.ndarray, np.ndarray]:
            keys = np.concatenate([tokens.keys, _forms(tokens)])
            return keys, np.column_stack([np.ones(len(keys)), np.arange(len(keys)) < len(keys) // 2])

        keys, sums = sum_by_key(map(counted, texts), 2)
        order = np.lexsort((keys, -sums[:, 0]))
        is_word = sums[order, 1] > 0
        words = order[is_word][: 2 * CLASSES // 3]
        chosen = keys[np.concatenate([words, order[~is_word]])[:CLASSES]]
        storage.write_array(location, build_slots(chosen, np.arange(1, len(chosen) + 1)))

    def __init__(self, path: Path) -> None:
        self._slots = storage.map_array(path)

    def __call__(self, tokens: Tokens) -> np.ndarray:
        own = look_up(self._slots, tokens.keys)
        return np.where(own > 0, own, look_up(self._slots, _forms(tokens)))
