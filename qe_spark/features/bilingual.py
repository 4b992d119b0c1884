"""The six feature families of Esplà-Gomis et al. (2019), section 3, for one source of bilingual information.

A segment of N words has N+1 rows. Row k describes word k, counted from 1, and the gap after it.
"""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from qe_spark.compiled import inlined, kernel
from qe_spark.config import ModelSettings
from qe_spark.features.blocks import Blocks
from qe_spark.features.group import Batch, FeatureGroup
from qe_spark.features.matching import best_match
from qe_spark.tables.index import (
    KEY,
    LENGTH,
    SHARE,
    WORDS,
    TableIndex,
    entry_range,
    prefetch_entries,
    short_key,
)
from qe_spark.tables.lookup import capacity, clear, look_up, slot_of
from qe_spark.tables.ngrams import ngram_grid, pad
from qe_spark.tables.store import TableInfo
from qe_spark.text.spelling import count_bits
from qe_spark.text.tokens import Tokens

_WORD_FAMILIES = (
    "keep_forward",
    "keep_backward",
    "freq_keep_forward",
    "freq_keep_backward",
    "align_keep_match",
    "align_keep_delete",
)
_GAP_FAMILIES = (
    "noinsert_forward",
    "noinsert_backward",
    "freq_noinsert_forward",
    "freq_noinsert_backward",
    "align_noinsert_match",
    "align_noinsert_insert",
)
_FORWARD, _BACKWARD, _FREQUENCY, _MATCH, _EDIT = 0, 1, 2, 4, 5
_NOT_IN_MT = -1


def word_feature_names(longest: int) -> list[str]:
    return [f"{family}_{n}" for n in range(1, longest + 1) for family in _WORD_FAMILIES]


def gap_feature_names(longest: int) -> list[str]:
    return [f"{family}_{n}" for n in range(2, longest + 1) for family in _GAP_FAMILIES]


@inlined
def _add_alignment(
    out: np.ndarray, row: int, words: int, size: int, gaps: int, matched: int, work: np.ndarray
) -> None:
    """Add one phrase's `Align` evidence. `gaps` is the first gap column for phrases of this size."""
    share = np.float32(count_bits(matched)) / np.float32(size)
    column = 6 * (size - 1)
    previous, unmatched = -1, 0
    for word in range(size):
        if not matched >> word & 1:
            unmatched += 1
            continue
        place = work[2, word]
        for skipped in range(max(1, previous + 1 if previous >= 0 else place - unmatched), place):
            out[row + skipped, column + _EDIT] += share
        if 1 <= place <= words:
            out[row + place, column + _MATCH] += share
        if unmatched and place:
            out[row + place - 1, gaps + _EDIT] += share
        elif previous >= 0 and place == previous + 1:
            out[row + previous, gaps + _MATCH] += share
        previous, unmatched = place, 0
    if unmatched and previous <= words:
        last = min(previous + unmatched, words)
        for skipped in range(previous + 1, last + 1):
            out[row + skipped, column + _EDIT] += share
        out[row + last, gaps + _EDIT] += share


@inlined
def _add_coverage(
    out: np.ndarray, row: int, column: int, starts: tuple, first: np.ndarray, evidence: np.ndarray, n: int
) -> None:
    """`Keep` or `NoInsert`, and `Freq`, from the distinct n-grams that start in a range of places."""
    low, high = starts
    distinct = forward = backward = forward_share = backward_share = np.float32(0)
    for start in range(low, high + 1):
        if first[n, start, 1] < low:
            ngram = first[n, start, 0]
            distinct += np.float32(1)
            forward += np.float32(evidence[n, ngram, _FORWARD] > 0)
            backward += np.float32(evidence[n, ngram, _BACKWARD] > 0)
            forward_share += evidence[n, ngram, _FORWARD]
            backward_share += evidence[n, ngram, _BACKWARD]
    if forward + backward:
        out[row, column + _FORWARD], out[row, column + _BACKWARD] = forward / distinct, backward / distinct
        out[row, column + _FREQUENCY + _FORWARD] = forward_share
        out[row, column + _FREQUENCY + _BACKWARD] = backward_share


@kernel
def _features(source: tuple, mt: tuple, forward: np.ndarray, backward: np.ndarray) -> np.ndarray:
    """Each side is padded offsets, the key of each n-gram [lengths, words], and its slot's value."""
    (sources, source_grid, source_hits), (targets, target_grid, target_hits) = source, mt
    longest, segments = len(target_grid), len(sources) - 1
    out = np.zeros((targets[-1] - segments, 12 * longest - 6), np.float32)
    forward_shares, backward_shares = forward.view(np.float32), backward.view(np.float32)
    widest = np.max(targets[1:] - targets[:-1])
    source_set = np.empty((capacity(2 * len(source_grid) * np.max(sources[1:] - sources[:-1])), 2), np.int32)
    phrase_set = np.empty((0, 2), np.int32)
    word_set = np.empty((capacity(8 * widest), 2), np.int32)
    following = np.empty(widest, np.int64)
    # For the MT n-gram at each place: where it first occurs, and where it last occurred before.
    first = np.empty((longest, widest, 2), np.int64)
    evidence = np.empty((longest, widest, 2), np.float32)
    work = np.empty((3, longest), np.int64)
    hits = np.empty(len(source_set), np.int64)

    for segment in range(segments):
        base, width = targets[segment], targets[segment + 1] - targets[segment]
        row, words = base - segment, width - 2
        for n in range(longest):
            prefetch_entries(backward, target_hits[n], base, base + width)

        source_mask = clear(source_set, 2 * len(source_grid) * (sources[segment + 1] - sources[segment]))
        found, candidates = 0, longest * width
        for n in range(len(source_grid)):
            for start in range(sources[segment], sources[segment + 1] - n):
                key = short_key(source_grid[n, start])
                slot = slot_of(source_set, source_mask, key)
                if source_set[slot, 0] == 0 and source_hits[n, start]:
                    hits[found] = source_hits[n, start]
                    low, high = entry_range(hits[found])
                    found, candidates = found + 1, candidates + high - low
                source_set[slot, 0] = key

        prefetch_entries(forward, hits, 0, found)

        if capacity(candidates) > len(phrase_set):
            phrase_set = np.empty((capacity(candidates), 2), np.int32)
        phrase_mask = clear(phrase_set, candidates)
        confirmed = 0  # a bit for each length at which some MT n-gram is in the table
        for n in range(longest):
            for start in range(width - n):
                key = short_key(target_grid[n, base + start])
                slot = slot_of(phrase_set, phrase_mask, key)
                repeated = phrase_set[slot, 0] != 0
                first[n, start, 0] = first[n, phrase_set[slot, 1], 0] if repeated else start
                first[n, start, 1] = phrase_set[slot, 1] if repeated else -1
                phrase_set[slot, 0], phrase_set[slot, 1] = key, start
                evidence[n, start, _FORWARD] = evidence[n, start, _BACKWARD] = 0
                if not repeated:
                    low, high = entry_range(target_hits[n, base + start])
                    for entry in range(low, high):
                        there = source_set[slot_of(source_set, source_mask, backward[entry, KEY]), 0] != 0
                        evidence[n, start, _BACKWARD] += np.float32(there) * backward_shares[entry, SHARE]
                        confirmed |= there << n

        word_mask = clear(word_set, 8 * width)
        for place in range(width - 1, -1, -1):
            key = short_key(target_grid[0, base + place])
            slot = slot_of(word_set, word_mask, key)
            following[place] = word_set[slot, 1] - 1
            word_set[slot, 0], word_set[slot, 1] = key, place + 1

        for hit in range(found):
            low, high = entry_range(hits[hit])
            for entry in range(low, high):
                size = forward[entry, LENGTH]
                present = 0
                for word in range(longest):
                    work[0, word] = (
                        word_set[slot_of(word_set, word_mask, forward[entry, WORDS + word]), 1] - 1
                    )
                    present |= (work[0, word] >= 0) << word
                if not present:
                    continue
                slot = slot_of(phrase_set, phrase_mask, forward[entry, KEY])
                fresh = phrase_set[slot, 0] == 0
                if fresh:
                    phrase_set[slot, 0], phrase_set[slot, 1] = forward[entry, KEY], _NOT_IN_MT
                elif 0 <= phrase_set[slot, 1] <= width - size:
                    ngram = first[size - 1, phrase_set[slot, 1], 0]
                    fresh = evidence[size - 1, ngram, _FORWARD] == 0
                    evidence[size - 1, ngram, _FORWARD] += forward_shares[entry, SHARE]
                    confirmed |= 1 << size - 1
                if fresh:
                    matched = best_match(present, size, following, work)
                    _add_alignment(out, row, words, size, 6 * (longest + size - 2), matched, work)

        for n in range(longest):
            if not confirmed >> n & 1:
                continue
            # Only rows from `begin` to `end` are near an n-gram with evidence.
            begin, end = width, 0
            for start in range(width - n):
                ngram = first[n, start, 0]
                known = evidence[n, ngram, _FORWARD] + evidence[n, ngram, _BACKWARD] > 0
                begin, end = min(begin, start if known else width), start + n if known else end
            for place in range(max(1, begin), min(words, end) + 1):
                _add_coverage(
                    out, row + place, 6 * n, (max(1, place - n), min(place, words - n)), first, evidence, n
                )
            for gap in range(begin, min(words, end) + 1 if n else 0):
                # N-grams with a boundary word count only at the two outer gaps, which no others cover.
                lowest, highest = (0, width - 1 - n) if gap == 0 or gap == words else (1, words - n)
                low = max(lowest, gap - n + 1)
                # An n-gram that ends at the gap and starts again right after it spans both neighbours.
                if gap - n >= lowest and gap < highest and first[n, gap - n, 0] == first[n, gap + 1, 0]:
                    low -= 1
                _add_coverage(
                    out, row + gap, 6 * (longest + n - 1), (low, min(gap, highest)), first, evidence, n
                )
    return out


def bilingual_features(source: Tokens, mt: Tokens, index: TableIndex, longest_source: int) -> np.ndarray:
    """[words + segments, 12L - 6]: word features, then gap features. L is the index's longest target."""
    longest = index.forward.shape[1] - WORDS
    if not len(mt):
        return np.zeros((0, 12 * longest - 6), np.float32)
    sides = []
    for tokens, slots, size in (
        (source, index.forward_slots, longest_source),
        (mt, index.backward_slots, longest),
    ):
        padded = pad(tokens)
        grid = ngram_grid(*padded, size)
        sides.append((padded.offsets, grid, look_up(slots, grid.ravel()).reshape(grid.shape)))
    return _features(sides[0], sides[1], index.forward, index.backward)


class Bilingual(FeatureGroup):
    """Each table's features, in blocks of their own. A table lacks those that it has no evidence for."""

    def __init__(self, folder: Path, settings: ModelSettings, tables: Mapping[str, TableInfo]) -> None:
        self._tables = tables
        words, gaps = word_feature_names(settings.phrase_length), gap_feature_names(settings.phrase_length)
        self._places = {name: place for place, name in enumerate(words + gaps)}
        self.columns = {
            f"sbi.{table}.{level}": [name for name in names if _has_evidence(info, name)]
            for table, info in tables.items()
            for level, names in (("words", words), ("gaps", gaps))
        }

    def compute(self, batch: Batch) -> Blocks:
        blocks = {}
        for table, info in self._tables.items():
            values = bilingual_features(batch.source, batch.mt, batch.tables[table], info.longest_source)
            for block in (f"sbi.{table}.words", f"sbi.{table}.gaps"):
                places = [self._places[name] for name in self.columns[block]]
                whole = places and places[-1] - places[0] == len(places) - 1
                blocks[block] = values[:, places[0] : places[-1] + 1] if whole else values[:, places]
        return blocks


def _has_evidence(table: TableInfo, feature: str) -> bool:
    in_direction = table.backward if "backward" in feature else table.forward
    return in_direction and (table.has_counts or not feature.startswith("freq"))
