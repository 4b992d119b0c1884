"""Phrase pairs that agree with a word alignment, counted."""

import numpy as np
import pyarrow as pa

from qe_spark.compiled import kernel
from qe_spark.tables.alignment import Links
from qe_spark.tables.lookup import number_keys
from qe_spark.tables.ngrams import ngram_grid, pad, padded_index, phrase_text
from qe_spark.text.hashing import combine_all
from qe_spark.text.tokens import Tokens


def _reach(size: int, own: np.ndarray, other: np.ndarray) -> np.ndarray:
    """[2, size]: the first and last word that each word is linked to. The last is -1 if there is none."""
    reach = np.stack([np.full(size, np.iinfo(np.int64).max), np.full(size, -1)])
    np.minimum.at(reach[0], own, other)
    np.maximum.at(reach[1], own, other)
    return reach


@kernel
def _consistent_spans(
    sources: np.ndarray, source: np.ndarray, target: np.ndarray, longest: int
) -> np.ndarray:
    """Rows of source start, source length, target start, target length.

    No link leaves a pair. The target side may take in one unlinked word at either end.
    """
    spans = np.empty((source.shape[1] * longest * 4, 4), np.int64)
    count = 0
    for segment in range(len(sources) - 1):
        for first in range(sources[segment], sources[segment + 1]):
            low, high = source[0, first], -1
            for last in range(first, min(first + longest, sources[segment + 1])):
                low, high = min(low, source[0, last]), max(high, source[1, last])
                if high < 0 or high - low >= longest:
                    continue
                closed = True
                for word in range(low, high + 1):
                    closed = closed and target[0, word] >= first and target[1, word] <= last
                if not closed:
                    continue
                # Boundary words are linked, so widening never crosses into the next segment.
                left = low > 0 and target[1, low - 1] < 0
                right = high + 1 < target.shape[1] and target[1, high + 1] < 0
                for start in range(low - left, low + 1):
                    for end in range(high, min(high + right + 1, start + longest)):
                        spans[count, 0], spans[count, 1] = first, last - first + 1
                        spans[count, 2], spans[count, 3] = start, end - start + 1
                        count += 1
    return spans[:count]


def extract_phrases(source: Tokens, target: Tokens, links: Links, longest: int) -> pa.Table:
    """Distinct `source`, `target` phrases with their `count`. Boundary words align with each other."""
    sources, targets = pad(source), pad(target)
    own = np.concatenate([padded_index(source)[links.source], sources.offsets[:-1], sources.offsets[1:] - 1])
    other = np.concatenate(
        [padded_index(target)[links.target], targets.offsets[:-1], targets.offsets[1:] - 1]
    )
    reaches = _reach(len(sources.keys), own, other), _reach(len(targets.keys), other, own)
    spans = _consistent_spans(sources.offsets, *reaches, longest)
    source_keys = ngram_grid(*sources, longest)[spans[:, 1] - 1, spans[:, 0]]
    target_keys = ngram_grid(*targets, longest)[spans[:, 3] - 1, spans[:, 2]]
    numbers, firsts = number_keys(combine_all(source_keys, target_keys))
    spans = spans[firsts]
    return pa.table(
        {
            "source": phrase_text(source, spans[:, 0], spans[:, 1]),
            "target": phrase_text(target, spans[:, 2], spans[:, 3]),
            "count": np.bincount(numbers, minlength=len(firsts)).astype(np.float64),
        }
    )
