import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qe_spark.evaluation import plots
from qe_spark.evaluation.metrics import METRICS, confusion, f1_mult
from qe_spark.evaluation.thresholds import Curve, equal_bins, knee, sweep, tune_thresholds


@given(st.lists(st.tuples(st.floats(0, 1, width=32), st.booleans()), max_size=30))
def test_no_threshold_beats_the_tuned_one(tags):
    p_bad, bad = map(np.array, zip(*tags, (0.5, True), (0.25, False), strict=True))
    tuned = tune_thresholds(p_bad, bad)
    for name, metric in METRICS.items():
        best = max(metric(confusion(p_bad >= threshold, bad)) for threshold in p_bad[p_bad > 0])
        assert metric(confusion(p_bad >= tuned[name], bad)) == pytest.approx(best)


@pytest.mark.parametrize("bad", [[], [False, False], [True, True]])
def test_one_class_tunes_nothing(bad):
    assert set(tune_thresholds(np.linspace(0, 1, len(bad)), np.array(bad, bool)).values()) == {0.5}


def test_words_that_were_not_judged_are_never_marked():
    bad = np.array([True, True, True, False])
    assert min(tune_thresholds(np.array([0, 0, 0.5, 0.9]), bad).values()) > 0
    assert set(tune_thresholds(np.zeros(4), bad).values()) == {0.5}


def test_bins_hold_equal_numbers_of_tags():
    p_bad = np.random.default_rng(0).random(1000) ** 3
    bins = equal_bins(sweep(p_bad, p_bad > 0.5))
    assert [np.count_nonzero(p_bad >= threshold) for threshold in bins.thresholds] == list(
        range(100, 1001, 100)
    )


def curve(hits):
    counts = [[hit, 10, 1000 - hit, 5000] for hit in hits]
    return Curve(np.linspace(1, 0, len(hits)), np.array(counts))


def test_the_knee_is_where_the_gains_flatten():
    bins = curve([50, 300, 600, 620, 630, 635, 638, 400])
    assert (knee(bins), np.argmax(f1_mult(bins.counts))) == (2, 6)


@pytest.mark.parametrize(("hits", "peak"), [([600, 300, 100], 0), ([1, 2, 4, 16, 200, 100], 4)])
def test_without_a_knee_the_peak_is_taken(hits, peak):
    assert knee(curve(hits)) == peak


@pytest.mark.parametrize("tags", [0, 300])
def test_every_figure_draws(tags):
    random = np.random.default_rng(0)
    p_bad = random.random(tags)
    bad = random.random(tags) < p_bad
    figures = [plots.threshold_figure(p_bad, bad, tune_thresholds(p_bad, bad))]
    figures += [
        plot(p_bad, bad)
        for plot in (plots.precision_recall_figure, plots.reliability_figure, plots.kneedle_figure)
    ]
    for figure in figures:
        figure.savefig(io.BytesIO(), dpi=20)
        assert bool(max(len(line.get_xdata()) for line in figure.axes[0].lines) > 2) == bool(tags)
