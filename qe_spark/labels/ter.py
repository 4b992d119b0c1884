"""HTER: the translation edit rate (Snover et al., 2006) between an MT and its post-edit.

The greedy search for shifts has the limits and tie-breaks of sacrebleu's TER, so the two agree, but for
one case: on a long segment that strays from the searched band, sacrebleu can count more edits than
it takes with no shift at all. Here the smaller count wins.
"""

import numpy as np

from qe_spark.compiled import kernel
from qe_spark.labels.levenshtein import UNREACHABLE, Whole, empty_table, fill, fill_rows, full_band, trace
from qe_spark.labels.spelling import spelling_keys
from qe_spark.text.tokens import Tokens

MAX_SHIFT_WORDS = 10
MAX_SHIFT_DISTANCE = 50
MAX_SHIFTS_TRIED = 1_000
BAND_WORDS = 25


def hter(mt: Tokens, post_edit: Tokens) -> np.ndarray:
    """Edits for each word of the post-edit, without regard to case, capped at 1."""
    return np.minimum(edit_counts(mt, post_edit) / np.maximum(post_edit.lengths, 1), 1.0)


def edit_counts(mt: Tokens, post_edit: Tokens) -> np.ndarray:
    """Insertions, deletions, substitutions and shifts in each segment."""
    mt_keys, post_edit_keys = spelling_keys(mt, cased=False), spelling_keys(post_edit, cased=False)
    return _count_all(mt.offsets, mt_keys, post_edit.offsets, post_edit_keys)


@kernel
def _count_all(
    mt_offsets: np.ndarray, mt_keys: np.ndarray, post_edit_offsets: np.ndarray, post_edit_keys: np.ndarray
) -> np.ndarray:
    counts = np.empty(len(mt_offsets) - 1, np.int64)
    for segment in range(len(counts)):
        mt = mt_keys[mt_offsets[segment] : mt_offsets[segment + 1]]
        post_edit = post_edit_keys[post_edit_offsets[segment] : post_edit_offsets[segment + 1]]
        unshifted = empty_table(mt, post_edit)
        fill(unshifted, mt, post_edit, full_band(mt, post_edit), np.int64(1))
        counts[segment] = unshifted[-1, -1]
        if len(mt) and len(post_edit):
            counts[segment] = min(counts[segment], _count(mt.copy(), post_edit))
    return counts


@kernel
def _count(mt: np.ndarray, post_edit: np.ndarray) -> int:
    """Apply the best shift to `mt`, in place, for as long as one lowers the edit distance."""
    unit = np.int64(1)
    band = _diagonal_band(mt, post_edit)
    mirrored = np.empty_like(band)
    for i in range(len(band)):
        mirrored[i, 0], mirrored[i, 1] = band[0, 1] - band[-1 - i, 1], band[0, 1] - band[-1 - i, 0]
    ahead, behind, trial = empty_table(mt, post_edit), empty_table(mt, post_edit), empty_table(mt, post_edit)
    shifts, budget = 0, np.int64(MAX_SHIFTS_TRIED)
    while True:
        fill(ahead, mt, post_edit, band, unit)
        distance = ahead[-1, -1]
        candidates = _candidates(mt, post_edit, *trace(ahead, mt, post_edit, unit), budget)
        budget -= len(candidates)
        if budget <= 0 or not candidates:
            return shifts + distance
        fill(behind, mt[::-1].copy(), post_edit[::-1].copy(), mirrored, unit)
        best = (0, 0, 0, 0)
        for start, length, target in candidates:
            # A shift changes few words, so only their rows are redone, between the two finished tables.
            shifted = mt.copy()
            first, last = _shift(shifted, start, length, target)
            for j in range(band[first, 0], band[first, 1]):
                trial[first, j] = ahead[first, j]
            fill_rows(trial, first, last, shifted, post_edit, band, unit)
            after = UNREACHABLE
            for j in range(band[last, 0], band[last, 1]):
                after = min(after, trial[last, j] + behind[-1 - last, -1 - j])
            rank = (distance - after, length, -start, -target)
            if rank > best:
                best = rank
        if best[0] == 0:
            return shifts + distance
        _shift(mt, -best[2], best[1], -best[3])
        shifts += 1


@kernel
def _diagonal_band(mt: np.ndarray, post_edit: np.ndarray) -> np.ndarray:
    band, slope = full_band(mt, post_edit), len(post_edit) / len(mt)
    width = int(np.ceil(slope / 2 + BAND_WORDS)) if slope / 2 > BAND_WORDS else BAND_WORDS
    for i in range(1, len(mt) + 1):
        band[i, 0] = max(0, int(i * slope) - width)
        if i < len(mt):
            band[i, 1] = min(band[i, 1], int(i * slope) + width)
    return band


@kernel
def _candidates(
    mt: np.ndarray, post_edit: np.ndarray, place: np.ndarray, paired: np.ndarray, budget: Whole
) -> list[tuple[int, int, int]]:
    """Shifts (start, length, target) of a misplaced run of MT words to where the post-edit has that run."""
    mt_wrong, post_edit_wrong = np.ones(len(mt), np.bool_), np.ones(len(post_edit), np.bool_)
    for j in range(len(post_edit)):
        if paired[j] and mt[place[j]] == post_edit[j]:
            mt_wrong[place[j]] = post_edit_wrong[j] = False
    found = [(0, 0, 0) for _ in range(0)]
    for i in range(len(mt)):
        for j in range(max(0, i - MAX_SHIFT_DISTANCE), min(len(post_edit), i + MAX_SHIFT_DISTANCE + 1)):
            misplaced = missing = False
            for k in range(min(MAX_SHIFT_WORDS, len(mt) - i, len(post_edit) - j)):
                if mt[i + k] != post_edit[j + k]:
                    break
                misplaced, missing = misplaced or mt_wrong[i + k], missing or post_edit_wrong[j + k]
                if not (misplaced and missing) or i <= place[j] <= i + k:
                    continue
                previous = -1
                for neighbour in range(j - 1, j + k + 1):
                    target = place[neighbour] + 1 if neighbour >= 0 else 0
                    if target != previous:
                        found.append((i, k + 1, target))
                    previous = target
                if len(found) >= budget:
                    return found
    return found


@kernel
def _shift(words: np.ndarray, start: int, length: int, target: int) -> tuple[int, int]:
    """Move a run of words to before `target`, and return the span that changed."""
    end = start + length
    if target < start:
        first, middle, last = target, start, end
    else:
        # A target inside the run counts among the words that remain once the run is lifted out.
        first, middle, last = start, end, target if target > end else min(target + length, len(words))
    span = words[first:last].copy()
    for k in range(len(span)):
        words[first + k] = span[(k + middle - first) % len(span)]
    return first, last
