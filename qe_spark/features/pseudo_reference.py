"""What the baseline takes from a table or an engine: senses, and a rough translation of the source."""

import numpy as np

from qe_spark.compiled import kernel
from qe_spark.tables.index import LENGTH, SHARE, WORDS, TableIndex, entry_range, short_key
from qe_spark.tables.lookup import capacity, clear, look_up, slot_of
from qe_spark.tables.ngrams import ngram_grid
from qe_spark.text.tokens import Tokens


@kernel
def _entry_counts(hits: np.ndarray) -> np.ndarray:
    counts = np.empty(len(hits), np.float32)
    for row in range(len(hits)):
        low, high = entry_range(hits[row])
        counts[row] = high - low
    return counts


def senses(tokens: Tokens, slots: np.ndarray) -> np.ndarray:
    """How many translations one direction of a table has for each word."""
    return _entry_counts(look_up(slots, tokens.keys))


@kernel
def _in_translation(
    sources: np.ndarray, hits: np.ndarray, entries: np.ndarray, targets: np.ndarray, keys: np.ndarray
) -> np.ndarray:
    found = np.zeros(len(keys), np.float32)
    shares = entries.view(np.float32)
    longest = entries.shape[1] - WORDS
    words = np.empty((capacity(longest * np.max(sources[1:] - sources[:-1])), 2), np.int32)
    for segment in range(len(sources) - 1):
        start, end = sources[segment], sources[segment + 1]
        mask = clear(words, longest * (end - start))
        while start < end:
            extra = len(hits) - 1
            while extra and not hits[extra, start]:
                extra -= 1
            best, high = entry_range(hits[extra, start])
            if high > best:
                for entry in range(best + 1, high):
                    best = entry if shares[entry, SHARE] > shares[best, SHARE] else best
                for word in range(WORDS, WORDS + entries[best, LENGTH]):
                    words[slot_of(words, mask, entries[best, word]), 0] = entries[best, word]
            start += extra + 1
        for token in range(targets[segment], targets[segment + 1]):
            found[token] = words[slot_of(words, mask, short_key(keys[token])), 0] != 0
    return found


def in_pseudo_reference(source: Tokens, mt: Tokens, index: TableIndex, longest_source: int) -> np.ndarray:
    """Whether each MT word is in a greedy translation: the longest phrase's best, from left to right."""
    grid = ngram_grid(source.offsets, source.keys, longest_source)
    hits = look_up(index.forward_slots, grid.ravel()).reshape(grid.shape)
    return _in_translation(source.offsets, hits, index.forward, mt.offsets, mt.keys)
