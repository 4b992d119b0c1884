"""When two words count as the same.

Table look-ups fold much more (ß, curly quotes). Here that would hide real edits.
"""

import numpy as np
import pyarrow.compute as pc

from qe_spark.text.hashing import phrase_keys
from qe_spark.text.tokens import Tokens


def spelling_keys(tokens: Tokens, cased: bool) -> np.ndarray:
    """A key for each token, equal for equal words in any Unicode normal form."""
    words = pc.utf8_normalize(tokens.surface, "NFD")
    return phrase_keys(words if cased else pc.utf8_lower(words))[tokens.types]
