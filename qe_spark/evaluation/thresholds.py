"""Choosing the probability from which a tag is BAD: it is when `p_bad >= threshold`.

A `p_bad` of 0 means "not judged", such as a stop word under `bow`. No threshold marks it.
"""

from typing import NamedTuple

import numpy as np

from qe_spark.evaluation.metrics import METRICS, f1_mult
from qe_spark.evaluation.names import THRESHOLD_METRICS

KNEEDLE_BINS = 10
# For data that cannot tell one threshold from another.
UNINFORMED = 0.5


class Curve(NamedTuple):
    """Falling thresholds, and the confusion counts at each, [thresholds, 4]."""

    thresholds: np.ndarray
    counts: np.ndarray


def tune_thresholds(p_bad: np.ndarray, bad: np.ndarray) -> dict[str, float]:
    """The best threshold for each of `THRESHOLD_METRICS`. Among equals, the one that marks fewest."""
    if np.all(bad) or not np.any(bad) or not np.any(p_bad):
        return dict.fromkeys(THRESHOLD_METRICS, UNINFORMED)
    curve = sweep(p_bad, bad)
    best = {
        name: float(curve.thresholds[np.argmax(metric(curve.counts))]) for name, metric in METRICS.items()
    }
    bins = equal_bins(curve)
    return best | {"kneedle": float(bins.thresholds[knee(bins)])}


def sweep(p_bad: np.ndarray, bad: np.ndarray) -> Curve:
    """Every threshold that matters, each midway between two scores so that rounding cannot cross it."""
    scores, score_of = np.unique(np.asarray(p_bad, np.float32), return_inverse=True)
    marked = np.cumsum(np.bincount(score_of, minlength=len(scores))[::-1])
    hits = np.cumsum(np.bincount(score_of[np.asarray(bad, bool)], minlength=len(scores))[::-1])
    misses = np.count_nonzero(bad) - hits
    below = np.concatenate([np.zeros(1, np.float32), scores])[:-1]
    middles = (below + scores) / 2
    thresholds = np.where(middles > below, middles, scores)[::-1]
    counts = np.stack([hits, marked - hits, misses, len(bad) - marked - misses], axis=-1)
    return Curve(thresholds[thresholds > 0], counts[thresholds > 0])


def equal_bins(curve: Curve, bins: int = KNEEDLE_BINS) -> Curve:
    """The points of `curve` that part the tags into bins of about equal size. Equal scores stay together."""
    if not len(curve.counts):
        return curve
    marked = curve.counts[:, :2].sum(axis=1)
    wanted = np.arange(1, bins + 1) * marked[-1] / bins
    points = np.unique(np.rint(np.interp(wanted, marked, np.arange(len(marked)))).astype(np.int64))
    return Curve(curve.thresholds[points], curve.counts[points])


def knee(bins: Curve) -> int:
    """The bin after which marking more words stops paying in F1-mult, by Kneedle, as in Basu et al.

    If there is no knee before the peak, the peak is the answer.
    """
    from kneed import KneeLocator

    scores = f1_mult(bins.counts)
    peak = int(np.argmax(scores))
    if peak < 2:
        return peak
    found = KneeLocator(np.arange(len(scores)), scores, curve="concave", direction="increasing").knee
    return min(int(found), peak) if found else peak
