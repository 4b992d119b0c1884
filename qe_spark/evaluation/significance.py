"""How much of a score is luck. Both tests take each segment's counts, [segments, K], and are seeded."""

from collections.abc import Iterator

import numpy as np

from qe_spark.evaluation.metrics import Metric

RESAMPLES = 1_000
TRIALS = 10_000
CONFIDENCE = 0.95
# A larger test set is resampled in this many groups of segments, so that the cost stops growing.
MAX_GROUPS = 2_000
_BATCH = 500


def bootstrap_totals(counts: np.ndarray, seed: int = 0) -> np.ndarray:
    """The summed counts of test sets drawn with replacement from this one, [resamples, K]."""
    groups, random = _grouped(counts), np.random.default_rng(seed)
    even = np.full(len(groups), 1 / len(groups))
    return np.concatenate([random.multinomial(len(groups), even, n) @ groups for n in _batches(RESAMPLES)])


def interval(scores: np.ndarray) -> tuple[float, float]:
    """The percentile interval of a metric's values on `bootstrap_totals`."""
    low, high = np.quantile(scores, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
    return float(low), float(high)


def randomisation_test(metric: Metric, first: np.ndarray, second: np.ndarray, seed: int = 0) -> float:
    """The two-sided p-value of the difference between two systems, by approximate randomisation (Yeh, 2000).

    Each trial swaps the systems' outputs on a random half of the segments.
    """
    first_total, second_total = first.sum(axis=0), second.sum(axis=0)
    observed = abs(metric(first_total) - metric(second_total))
    change, random = _grouped(second) - _grouped(first), np.random.default_rng(seed)
    as_large = 0
    for trials in _batches(TRIALS):
        moved = random.integers(2, size=(trials, len(change)), dtype=np.uint8) @ change
        differences = abs(metric(first_total + moved) - metric(second_total - moved))
        as_large += int(np.count_nonzero(differences >= observed - 1e-12))
    return (as_large + 1) / (TRIALS + 1)


def null_hypothesis(counts: np.ndarray, seed: int = 0) -> np.ndarray:
    """Confusion counts of a tagger that says BAD at random, as often as the truth does."""
    bad, ok = counts[:, 0] + counts[:, 2], counts[:, 1] + counts[:, 3]
    prior, random = bad.sum() / max(counts.sum(), 1), np.random.default_rng(seed)
    hits, false_alarms = random.binomial(bad, prior), random.binomial(ok, prior)
    return np.stack([hits, false_alarms, bad - hits, ok - false_alarms], axis=-1)


def _grouped(counts: np.ndarray) -> np.ndarray:
    starts = np.linspace(0, len(counts), min(len(counts), MAX_GROUPS), endpoint=False).astype(np.int64)
    return np.add.reduceat(counts, starts, dtype=np.float64)


def _batches(total: int) -> Iterator[int]:
    return (min(_BATCH, total - done) for done in range(0, total, _BATCH))
