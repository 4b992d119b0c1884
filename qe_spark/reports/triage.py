"""Which segments may skip review, at a risk that the model's held-out segments can vouch for.

The risk is the share of accepted segments that would have been edited. Segments are accepted in order of
doubt, and the limit is found by fixed-sequence testing (Learn then Test, Angelopoulos et al., 2021):
ever larger sets are tested, and the first failure ends the search, so trying many costs no confidence.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.special import bdtr, betaincinv

from qe_spark.errors import QeError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

COLUMN = "triage"
ACCEPT, POST_EDIT, RETRANSLATE = DECISIONS = ("accept", "post-edit", "retranslate")
CONFIDENCE = 0.95
# Below a 50% match, CAT tools offer no translation to edit.
RETRANSLATE_FROM = 0.5
# The first test is on at least this share of the segments, so that a few stray edits cannot end the search.
_FIRST_SHARE = 0.1


def upper_bound(edited: np.ndarray | int, segments: np.ndarray | int) -> np.ndarray:
    """Exact and one-sided (Clopper-Pearson), on the share of such segments that are edited."""
    clean = np.subtract(segments, edited)
    return np.where(clean > 0, betaincinv(np.add(edited, 1), np.maximum(clean, 1), CONFIDENCE), 1.0)


def doubt(hter: np.ndarray, worst_word: np.ndarray, worst_gap: np.ndarray) -> np.ndarray:
    """Low only where the effort is low and no single word or gap is suspect. At 1, never accepted."""
    hter, word, gap = (np.asarray(values, np.float64) for values in (hter, worst_word, worst_gap))
    return np.where(hter < RETRANSLATE_FROM, 1 - (1 - hter) * (1 - word) * (1 - gap), 1.0)


class Curve(NamedTuple):
    """Held-out segments from the least doubtful: the doubt of each, and how many up to it were edited."""

    doubts: np.ndarray
    edited: np.ndarray

    @classmethod
    def of(cls, held_out: pa.Table) -> "Curve":
        # Repeats of a segment get the same scores, and are one piece of evidence, not many.
        scores = ["hter", "worst_word", "worst_gap"]
        distinct = held_out.group_by([*scores, "words"], use_threads=False).aggregate([("edited", "any")])
        doubts = doubt(*(distinct[name].to_numpy() for name in scores))
        order = np.argsort(doubts, kind="stable")
        return cls(doubts[order], np.cumsum(distinct["edited_any"].to_numpy()[order], dtype=np.int64))

    def most_accepted(self, risk: float) -> int:
        """How many of the segments can be accepted."""
        accepted = 0
        for size in _tested_sizes(int(np.count_nonzero(self.doubts < 1)), risk):
            if upper_bound(self.edited[size - 1], size) > risk:
                break
            accepted = size
        return accepted


def _tested_sizes(most: int, risk: float) -> list[int]:
    """The smallest set that passes with each number of edited segments. No label is looked at."""
    smallest: list[int] = []
    for size in range(1, most + 1):
        if bdtr(len(smallest), size, risk) <= 1 - CONFIDENCE:
            smallest.append(size)
    return [size for size in smallest if size >= _FIRST_SHARE * most]


@dataclass(frozen=True)
class Triage:
    """Accepts a segment whose doubt is below `limit`. The counts are of distinct held-out segments."""

    risk: float
    limit: float
    held_out: int
    accepted: int
    edited: int

    @classmethod
    def at_risk(cls, held_out: pa.Table, risk: float) -> "Triage":
        if not 0 < risk < 1:
            raise QeError(f"a risk is a share between 0 and 1, such as 0.1 for 10%, not {risk:g}")
        curve = Curve.of(held_out)
        accepted = curve.most_accepted(risk)
        if not accepted:
            return cls(risk, 0.0, len(curve.doubts), 0, 0)
        limit = float(curve.doubts[accepted - 1])
        return cls(risk, limit, len(curve.doubts), accepted, int(curve.edited[accepted - 1]))

    def mark(self, scored: pa.Table) -> pa.Table:
        """Add the `triage` column. One of that name in the input becomes `input_triage`."""
        hter = scored["hter"].fill_null(1).to_numpy()
        accept = doubt(hter, _worst(scored["words"]), _worst(scored["gaps"])) < self.limit
        # A translation that could not be scored may still be good, so a person has to look at it.
        unscored_mt = pc.and_(scored["hter"].is_null(), scored["mt"].is_valid()).to_numpy()
        choices = np.select([accept, (hter < RETRANSLATE_FROM) | unscored_mt], [0, 1], 2)
        names = scored.column_names
        for index, name in enumerate(names):
            while name.lower() == COLUMN or (name != names[index] and name in names):
                name = f"input_{name}"
            names[index] = name
        return scored.rename_columns(names).append_column(COLUMN, pa.array(DECISIONS).take(choices))

    def describe(self) -> str:
        risk = f"a risk of {100 * self.risk:g}%"
        if self.accepted:
            return (
                f"At {risk}, {self.accepted:,} of the model's {self.held_out:,} held-out segments are "
                f"accepted. Of those, {self.edited:,} needed edits: with {CONFIDENCE:.0%} confidence, "
                f"at most {upper_bound(self.edited, self.accepted):.1%} of such segments do."
            )
        if not self.held_out:
            reason = (
                "the model has no held-out post-edits, as its labels were synthetic or none were reserved"
            )
        elif upper_bound(0, self.held_out) > self.risk:
            reason = f"the model's {self.held_out:,} held-out segments are too few to show so low a risk"
        else:
            reason = (
                f"even the best of the model's {self.held_out:,} held-out segments do not show so low a risk"
            )
        return f"No segment can be accepted at {risk}: {reason}."


def _worst(marks: pa.ChunkedArray) -> np.ndarray:
    lists, worst = marks.combine_chunks(), np.zeros(len(marks), np.float32)
    p_bad = pc.struct_field(lists.flatten(), "p_bad").to_numpy()
    np.maximum.at(worst, pc.list_parent_indices(lists).to_numpy(), p_bad)
    return worst


def triage_points(held_out: pa.Table) -> dict[str, list[float]]:
    """For each share of segments that skips review: how many of them were edited, and the bound on that."""
    curve = Curve.of(held_out)
    sizes = np.arange(1, len(curve.doubts) + 1)
    return {
        "skipped": (sizes / max(len(sizes), 1)).tolist(),
        "edited": (curve.edited / sizes).tolist(),
        "upper_bound": upper_bound(curve.edited, sizes).tolist(),
    }


def triage_figure(held_out: pa.Table) -> "Figure":
    from qe_spark.evaluation.plots import blank_figure

    points = triage_points(held_out)
    title = f"Triage, on {len(points['skipped']):,} held-out segments"
    figure, axes = blank_figure(
        title, "share of segments that skips review", "share of those that needed edits"
    )
    axes.plot(points["skipped"], points["edited"], label="found")
    axes.plot(points["skipped"], points["upper_bound"], "--", label=f"{CONFIDENCE:.0%} upper bound")
    axes.set(xlim=(0, 1), ylim=(0, 1))
    axes.legend()
    return figure
