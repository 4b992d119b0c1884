import numpy as np
import pytest

from qe_spark.evaluation.comparison import standings
from qe_spark.evaluation.promotion import objections
from qe_spark.evaluation.tally import TAG_COLUMNS, Tally

SEGMENTS = 100
PERFECT, POOR, NONE = [2, 0, 0, 8], [1, 2, 1, 6], [0, 0, 0, 0]


def tally(words=PERFECT, gaps=PERFECT, slips=()):
    """The same confusion counts in each segment, but for one false alarm at each level in `slips`."""
    counts = {
        level: np.tile(row, (SEGMENTS, 1))
        for level, row in zip(TAG_COLUMNS, (words, gaps, NONE), strict=True)
    }
    for level in slips:
        counts[level][0] += [0, 1, 0, -1]
    return Tally(np.arange(SEGMENTS), counts, np.full((SEGMENTS, 2), np.nan), {})


@pytest.mark.parametrize(
    ("candidate", "objection"),
    [
        (tally(), None),
        (tally(slips=["gaps"]), None),
        (tally(slips=["words"]), "it is worse on words"),
        (tally(gaps=POOR), "it is worse on gaps"),
        (tally(gaps=NONE), "it does not predict gaps"),
        (tally(words=[0, 0, 2, 8]), "it predicts a constant: every word is OK"),
    ],
)
def test_objections(candidate, objection):
    levels = standings({"old": tally(), "new": candidate}, "mcc", np.ones(SEGMENTS, bool))
    found = list(objections(levels, SEGMENTS, "new", "old"))
    assert found[0].startswith(objection) if objection else not found


@pytest.mark.parametrize(("words", "accepted"), [(POOR, True), ([2, 8, 0, 0], False), ([0, 4, 2, 4], False)])
def test_without_a_champion_a_model_must_beat_chance(words, accepted):
    levels = standings({"new": tally(words)}, "mcc", np.ones(SEGMENTS, bool))
    assert (not list(objections(levels, SEGMENTS, "new", None))) == accepted
