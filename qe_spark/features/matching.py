"""Laying a phrase over a translation by their longest common subsequence."""

import numpy as np

from qe_spark.compiled import inlined
from qe_spark.text.spelling import count_bits


@inlined
def _embed(subset: int, size: int, following: np.ndarray, work: np.ndarray) -> int:
    """Move the cursors in `work[1]` to the earliest places that put the subset in order.

    Returns the last place, or -1 if the words run out.
    """
    previous = -1
    for word in range(size):
        if subset >> word & 1:
            place = work[1, word]
            while 0 <= place <= previous:
                place = following[place]
            if place < 0:
                return -1
            work[1, word] = previous = place
    return previous


@inlined
def _is_further_left(subset: int, best: int, size: int, work: np.ndarray) -> bool:
    """Compare two matches of equal length: by their places in the translation, then in the phrase."""
    word = other = 0
    while word < size:
        if not subset >> word & 1:
            word += 1
        elif not best >> other & 1:
            other += 1
        elif work[1, word] != work[2, other]:
            return work[1, word] < work[2, other]
        else:
            word, other = word + 1, other + 1
    difference = subset ^ best
    return subset & difference & -difference != 0


@inlined
def best_match(present: int, size: int, following: np.ndarray, work: np.ndarray) -> int:
    """The longest common subsequence, as a bit set of the phrase's words. `work[2]` gets their places.

    `work[0]` has the first place of each word in the bit set `present`, and `following` the next place of
    the same word, or -1. Ties go to the shortest span, then the leftmost.
    """
    # Most phrases match one word, or their words' first places are in order and cannot be bettered.
    previous, in_order, unique, adjacent = -1, True, True, True
    for word in range(work.shape[1]):
        place = work[2, word] = work[0, word]
        absent = place < 0
        in_order &= absent | (place > previous)
        unique &= absent | (following[max(place, 0)] < 0)
        adjacent &= absent | (previous < 0) | (place == previous + 1)
        previous = max(previous, place)
    if in_order & (unique | adjacent):
        return present
    best = best_length = best_span = 0
    subset = present
    while subset:
        length = count_bits(subset)
        if length >= best_length:
            lead = count_bits((subset & -subset) - 1)
            for word in range(size):
                work[1, word] = work[0, word]
            while work[1, lead] >= 0:
                last = _embed(subset, size, following, work)
                if last < 0:
                    break
                span = last - work[1, lead]
                better = length > best_length or span < best_span
                if better or (span == best_span and _is_further_left(subset, best, size, work)):
                    best, best_length, best_span = subset, length, span
                    for word in range(size):
                        work[2, word] = work[1, word]
                if span == length - 1:
                    break
                work[1, lead] = following[work[1, lead]]
            if best == present:
                break
        subset = (subset - 1) & present
    return best
