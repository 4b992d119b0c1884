"""Metrics over counts that add up, so that they serve partitions, resamples and threshold sweeps alike.

Confusion counts lie along the last axis as (true BAD, false BAD, missed BAD, true OK).
A ratio with nothing to divide by is 0.
"""

from collections.abc import Callable

import numpy as np

CALIBRATION_BINS = 10


def confusion(predicted: np.ndarray, bad: np.ndarray) -> np.ndarray:
    """The four counts of flat boolean tags."""
    return np.bincount(_cells(predicted, bad), minlength=4)


def segment_confusions(predicted: np.ndarray, bad: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The counts of each segment, [segments, 4]."""
    segment = np.repeat(np.arange(len(lengths)), lengths)
    return np.bincount(4 * segment + _cells(predicted, bad), minlength=4 * len(lengths)).reshape(-1, 4)


def precision(counts: np.ndarray) -> np.ndarray:
    hit, false_alarm, _, _ = _columns(counts)
    return _ratio(hit, hit + false_alarm)


def recall(counts: np.ndarray) -> np.ndarray:
    hit, _, miss, _ = _columns(counts)
    return _ratio(hit, hit + miss)


def marked_share(counts: np.ndarray) -> np.ndarray:
    hit, false_alarm, miss, ok = _columns(counts)
    return _ratio(hit + false_alarm, hit + false_alarm + miss + ok)


def f1_bad(counts: np.ndarray) -> np.ndarray:
    hit, false_alarm, miss, _ = _columns(counts)
    return _ratio(2 * hit, 2 * hit + false_alarm + miss)


def f1_ok(counts: np.ndarray) -> np.ndarray:
    return f1_bad(np.asarray(counts)[..., ::-1])


def f1_mult(counts: np.ndarray) -> np.ndarray:
    return f1_bad(counts) * f1_ok(counts)


def mcc(counts: np.ndarray) -> np.ndarray:
    hit, false_alarm, miss, ok = _columns(counts)
    spread = (hit + false_alarm) * (hit + miss) * (ok + false_alarm) * (ok + miss)
    return _ratio(hit * ok - false_alarm * miss, np.sqrt(spread))


Metric = Callable[[np.ndarray], np.ndarray]

# What a threshold can be tuned for, and what is reported.
METRICS: dict[str, Metric] = {"mcc": mcc, "f1-mult": f1_mult, "f1-bad": f1_bad}
TAG_METRICS: dict[str, Metric] = {**METRICS, "f1-ok": f1_ok, "precision": precision, "recall": recall}


def tag_metrics(counts: np.ndarray) -> dict[str, float]:
    return {name: float(metric(counts)) for name, metric in TAG_METRICS.items()}


def calibration_bins(p_bad: np.ndarray, bad: np.ndarray) -> np.ndarray:
    """Tags, summed probability and BAD tags in each of ten bins of equal width, [3, bins]."""
    p_bad = np.asarray(p_bad, np.float64)
    bins = np.minimum((p_bad * CALIBRATION_BINS).astype(np.int64), CALIBRATION_BINS - 1)
    return np.stack([np.bincount(bins, weights, CALIBRATION_BINS) for weights in (None, p_bad, bad)])


def binned_calibration_error(bins: np.ndarray) -> float:
    tags, expected, found = bins
    return float(_ratio(np.abs(expected - found).sum(), tags.sum()))


def calibration_error(p_bad: np.ndarray, bad: np.ndarray) -> float:
    """Expected calibration error: how far the share of BAD tags lies from the probability given to them."""
    return binned_calibration_error(calibration_bins(p_bad, bad))


def hter_sums(predicted: np.ndarray, true: np.ndarray) -> np.ndarray:
    """Each segment's terms of the sums behind Pearson's r, MAE and RMSE, [segments, 7]."""
    x, y = np.asarray(predicted, np.float64), np.asarray(true, np.float64)
    return np.stack([np.ones_like(x), x, y, x * x, y * y, x * y, np.abs(x - y)], axis=-1)


def pearson(sums: np.ndarray) -> np.ndarray:
    n, x, y, xx, yy, xy, _ = _columns(sums)
    # Rounding leaves a constant series with a tiny variance, which must count as none.
    x_spread, y_spread = (np.where(v > 1e-12 * n * n, v, 0) for v in (n * xx - x * x, n * yy - y * y))
    return _ratio(n * xy - x * y, np.sqrt(x_spread * y_spread))


def mae(sums: np.ndarray) -> np.ndarray:
    n, *_, distance = _columns(sums)
    return _ratio(distance, n)


def rmse(sums: np.ndarray) -> np.ndarray:
    n, _, _, xx, yy, xy, _ = _columns(sums)
    return np.sqrt(_ratio(np.maximum(xx - 2 * xy + yy, 0), n))


HTER_METRICS: dict[str, Metric] = {"pearson": pearson, "mae": mae, "rmse": rmse}


def rank_sums(predicted: np.ndarray, true: np.ndarray) -> np.ndarray:
    """`hter_sums` of the ranks, whose Pearson's r is Spearman's."""
    return hter_sums(_ranks(predicted), _ranks(true))


def hter_metrics(predicted: np.ndarray, true: np.ndarray) -> dict[str, float]:
    sums = hter_sums(predicted, true).sum(axis=0)
    scores = {name: float(metric(sums)) for name, metric in HTER_METRICS.items()}
    return scores | {"spearman": float(pearson(rank_sums(predicted, true).sum(axis=0)))}


def _ranks(values: np.ndarray) -> np.ndarray:
    """From 0 to 1. Ties share their mean rank."""
    _, distinct, ties = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(ties) - ties / 2)[distinct] / max(len(values), 1)


def _cells(predicted: np.ndarray, bad: np.ndarray) -> np.ndarray:
    return 2 * ~np.asarray(predicted, bool) + ~np.asarray(bad, bool)


def _columns(counts: np.ndarray) -> np.ndarray:
    return np.moveaxis(np.asarray(counts, np.float64), -1, 0)


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return np.divide(top, bottom, out=np.zeros(np.shape(top)), where=bottom > 0)
