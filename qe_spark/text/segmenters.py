"""Word boundaries in Chinese, Japanese and Thai, which need a dictionary."""

from collections.abc import Callable, Iterable
from functools import cache

import numpy as np

from qe_spark.errors import missing_extra
from qe_spark.text.characters import UNSPACED

Segmenter = Callable[[str], Iterable[str]]


@cache
def segmenter(language: str) -> Segmenter | None:
    """The function that cuts a run of this language's script into words, if it needs one."""
    try:
        if language == "zh":
            import rjieba

            return rjieba.cut
        if language in ("ja", "th"):
            from icu4py.breakers import WordBreaker

            return lambda run: WordBreaker(run, language)
    except ImportError as error:
        raise missing_extra(f"Text in '{language}' that is not --tokenized", "segmenters") from error
    return None


def split_runs(
    data: np.ndarray, offsets: np.ndarray, spans: np.ndarray, cut: Segmenter
) -> tuple[np.ndarray, np.ndarray]:
    """The scanner's result, with each unspaced run replaced by its words."""
    content = data.tobytes()
    rows, totals = [], [0]
    for span in spans.tolist():
        start, _, first_byte, last_byte, first_class = span
        if first_class != UNSPACED:
            rows.append(span)
        else:
            for word in cut(content[first_byte:last_byte].decode()):
                end, end_byte = start + len(word), first_byte + len(word.encode())
                rows.append([start, end, first_byte, end_byte, first_class])
                start, first_byte = end, end_byte
        totals.append(len(rows))
    return np.array(totals)[offsets], np.array(rows, np.int64).reshape(-1, spans.shape[1])
