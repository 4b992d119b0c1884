from itertools import product

import numpy as np
import pytest

from qe_spark.evaluation import metrics
from qe_spark.evaluation.significance import bootstrap_totals, interval, null_hypothesis, randomisation_test


def tagger(segments, error_rate, seed):
    bad = np.random.default_rng(0).random(10 * segments) < 0.3
    wrong = np.random.default_rng(seed).random(10 * segments) < error_rate
    return metrics.segment_confusions(bad ^ wrong, bad, np.full(segments, 10))


def test_randomisation_approximates_the_exact_test():
    first, second = tagger(8, 0.15, 1), tagger(8, 0.3, 2)

    def difference(swapped):
        swapped = np.array(swapped)[:, None]
        one, other = np.where(swapped, second, first), np.where(swapped, first, second)
        return abs(metrics.mcc(one.sum(axis=0)) - metrics.mcc(other.sum(axis=0)))

    differences = np.array([difference(swapped) for swapped in product([False, True], repeat=8)])
    exact = np.mean(differences >= differences[0] - 1e-12)
    assert randomisation_test(metrics.mcc, first, second) == pytest.approx(exact, abs=0.015)


def test_a_system_does_not_differ_from_itself_but_does_from_a_worse_one():
    good = tagger(300, 0.1, 1)
    assert randomisation_test(metrics.mcc, good, good) == 1
    assert randomisation_test(metrics.mcc, good, tagger(300, 0.3, 2)) < 0.001


@pytest.mark.parametrize("segments", [500, 25_000])
def test_the_interval_is_as_wide_as_theory_says(segments):
    counts = tagger(segments, 0.2, 1)
    low, high = interval(metrics.recall(bootstrap_totals(counts)))
    assert low < metrics.recall(counts.sum(axis=0)) < high
    assert high - low == pytest.approx(2 * 1.96 * np.sqrt(0.8 * 0.2 / (3 * segments)), rel=0.15)


def test_the_null_hypothesis_follows_the_prior_and_knows_nothing():
    counts = null_hypothesis(tagger(5000, 0.1, 1)).sum(axis=0)
    assert (metrics.recall(counts), metrics.precision(counts)) == pytest.approx((0.3, 0.3), abs=0.015)
