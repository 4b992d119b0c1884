"""The function words of a language, from stopwordsiso. A language that it lacks has none."""

from functools import cache

import numpy as np
import pyarrow as pa

from qe_spark.tables.lookup import build_slots, look_up
from qe_spark.text.folding import fold_words
from qe_spark.text.hashing import phrase_keys
from qe_spark.text.tokens import Tokens, base_language


@cache
def _slots(language: str) -> np.ndarray:
    from stopwordsiso import stopwords

    keys = phrase_keys(fold_words(pa.array(sorted(stopwords(base_language(language))), pa.string())))
    return build_slots(keys, np.ones(len(keys), np.int64))


def is_stop_word(tokens: Tokens, language: str) -> np.ndarray:
    return look_up(_slots(language), tokens.keys) > 0
