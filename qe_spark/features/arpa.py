"""The n-grams of a language model in ARPA format."""

import re
from functools import lru_cache
from itertools import islice

import numpy as np
import pyarrow as pa

from qe_spark.errors import InputError
from qe_spark.features.language_model import ORDER
from qe_spark.formats.lines import text_lines
from qe_spark.text.folding import fold
from qe_spark.text.hashing import phrase_keys

# Their hash table takes 2 GB.
MAX_NGRAMS = 100_000_000
_BLOCK = 200_000
_DECLARED = re.compile(r"ngram\s+(\d+)\s*=\s*(\d+)")


@lru_cache(maxsize=2)
def read_arpa(location: str) -> tuple[np.ndarray, int]:
    """The keys of the folded n-grams, up to `ORDER`, and the highest order among them."""
    lines = ((number, text) for number, line in enumerate(text_lines(location), 1) if (text := line.strip()))
    if not any(text == "\\data\\" for _, text in islice(lines, 100)):
        raise InputError(f"{location}:1: not an ARPA file, as it does not start with \\data\\")
    declared, number, text = {}, 1, ""
    for number, text in lines:  # noqa: B007  The line that ends the counts is checked below.
        if not (found := _DECLARED.fullmatch(text)):
            break
        declared[int(found[1])] = int(found[2])
    used = {order: count for order, count in declared.items() if order <= ORDER and count}
    if not 0 < sum(used.values()) <= MAX_NGRAMS:
        raise InputError(f"{location}: {sum(used.values()):,} n-grams, where 1 to {MAX_NGRAMS:,} can be used")
    keys = []
    for order, count in used.items():
        if text != f"\\{order}-grams:":
            raise InputError(f"{location}:{number}: expected \\{order}-grams:, by the counts in the header")
        for done in range(0, count, _BLOCK):
            wanted = min(_BLOCK, count - done)
            phrases = [_phrase(location, *line, order) for line in islice(lines, wanted)]
            if len(phrases) < wanted:
                raise InputError(f"{location}: cut short, within its {count:,} {order}-grams")
            keys.append(phrase_keys(pa.array(fold("\n".join(phrases)).split("\n"))))
        number, text = next(lines, (number, ""))
    return np.concatenate(keys), max(used)


def _phrase(location: str, number: int, line: str, order: int) -> str:
    fields = [field for field in line.replace("\t", " ").split(" ") if field]
    if len(fields) - order not in (1, 2):
        raise InputError(f"{location}:{number}: expected a probability and a {order}-gram")
    return " ".join(fields[1 : order + 1])
