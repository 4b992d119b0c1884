import numpy as np
import pyarrow as pa
import pytest
from scipy.stats import binomtest

from qe_spark.errors import QeError
from qe_spark.reports.triage import Triage, triage_figure, triage_points, upper_bound


def held_out(worst_word, edited):
    zeros = np.zeros(len(worst_word), np.float32)
    scores = {"hter": zeros, "worst_word": np.float32(worst_word), "worst_gap": zeros, "words": zeros}
    return pa.table(scores | {"edited": np.array(edited, bool)})


CLEAN_BELOW_HALF = held_out(np.linspace(0, 0.99, 400), np.linspace(0, 0.99, 400) > 0.5)


@pytest.mark.parametrize(("edited", "segments"), [(0, 59), (3, 40), (39, 40), (40, 40)])
def test_the_bound_is_the_exact_binomial_one(edited, segments):
    expected = binomtest(edited, segments, alternative="less").proportion_ci(0.95).high
    assert upper_bound(edited, segments) == pytest.approx(expected)


@pytest.mark.parametrize(("floor", "slope"), [(0.0, 1.0), (0.1, 0.3), (0.201, 0.0)])
def test_the_true_risk_is_exceeded_at_most_one_time_in_twenty(floor, slope):
    chance, limits = np.random.default_rng(0), []
    for _ in range(300):
        doubts = chance.random(300)
        sample = held_out(doubts, chance.random(300) < floor + slope * doubts)
        limits.append(Triage.at_risk(sample, 0.2).limit)
    limits = np.array(limits)
    exceeded = np.count_nonzero((limits > 0) & (floor + slope * limits / 2 > 0.2))
    assert binomtest(exceeded, len(limits), 0.05, alternative="greater").pvalue > 0.05
    assert slope < 1 or np.mean(limits > 0) > 0.75


def test_each_decision(scores_for):
    mts = ["fine", "one awful word", "fine", "fine", None, "too long", "lacks"]
    scored = scores_for(["a"] * 7, mts, [0.01, 0.01, 0.49, 0.8, None, None, 0.01], {"awful": 0.95}, gaps=[15])
    triage = Triage(risk=0.1, limit=0.4, held_out=100, accepted=50, edited=1)
    assert triage.mark(scored)["triage"].to_pylist() == [
        "accept", "post-edit", "post-edit", "retranslate", "retranslate", "post-edit", "post-edit",
    ]  # fmt: skip
    assert triage.mark(scored.slice(1, 2))["triage"].to_pylist() == ["post-edit"] * 2
    assert triage.mark(scored.slice(0, 0))["triage"].to_pylist() == []


def test_a_column_of_the_user_is_kept(scores_for):
    scored = scores_for(["a"], ["b"], [0.0], Triage=["mine"], input_Triage=["older"])
    row = Triage.at_risk(CLEAN_BELOW_HALF, 0.1).mark(scored).to_pylist()[0]
    assert (row["triage"], row["input_Triage"], row["input_input_Triage"]) == ("accept", "older", "mine")


@pytest.mark.parametrize(
    ("sample", "reason"),
    [
        (held_out([], []), "no held-out post-edits"),
        (held_out(np.linspace(0, 0.1, 20), [False] * 20), "too few"),
        (held_out([0.01] * 500, [False] * 500), "1 held-out segments are too few"),
        (held_out(np.linspace(0, 0.9, 200), [True, False] * 100), "even the best"),
    ],
)
def test_it_says_why_nothing_is_accepted(sample, reason, scores_for):
    triage = Triage.at_risk(sample, 0.1)
    assert triage.describe().startswith("No segment can be accepted at a risk of 10%")
    assert reason in triage.describe()
    assert triage.mark(scores_for(["a"], ["b"], [0.0]))["triage"].to_pylist() == ["post-edit"]


@pytest.mark.parametrize("risk", [0, 1, 5, -0.1, float("nan")])
def test_a_risk_is_a_share(risk):
    with pytest.raises(QeError, match="between 0 and 1"):
        Triage.at_risk(CLEAN_BELOW_HALF, risk)


def test_the_curve_runs_from_the_safest_segments_to_all():
    points = triage_points(CLEAN_BELOW_HALF)
    assert (points["edited"][99], points["skipped"][99]) == (0, 0.25)
    assert points["edited"][-1] == pytest.approx(0.5, abs=0.01)
    assert len(triage_figure(CLEAN_BELOW_HALF).axes[0].lines) == 2
