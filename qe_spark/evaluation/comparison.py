"""Several systems on the same segments."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from qe_spark.evaluation import metrics
from qe_spark.evaluation.significance import null_hypothesis, randomisation_test
from qe_spark.evaluation.tally import HTER, TAG_COLUMNS, Tally

NULL_HYPOTHESIS = "null hypothesis"
_TAG_COLUMNS = {**metrics.TAG_METRICS, "marked": metrics.marked_share}


@dataclass(frozen=True)
class Standing:
    """How the systems that predict one level did. `p_values[a][b]` tests their difference in `metric`."""

    metric: str
    scores: dict[str, dict[str, float]]
    p_values: dict[str, dict[str, float]]

    def score(self, system: str) -> float:
        return self.scores[system][self.metric]

    @property
    def best(self) -> str:
        return max(self.scores, key=self.score)


def standings(tallies: Mapping[str, Tally], metric: str, kept: np.ndarray) -> dict[str, Standing]:
    """Compare on the `kept` segments, at each level that can be measured. HTER is judged by Pearson's r."""
    found = {}
    for level in (*TAG_COLUMNS, HTER):
        sums = {name: tally.sums(level)[kept] for name, tally in tallies.items()}
        sums = {name: counts for name, counts in sums.items() if counts.any()}
        if sums and level == HTER:
            found[level] = _standing(sums, metrics.HTER_METRICS, "pearson")
        elif sums:
            baseline = null_hypothesis(next(iter(sums.values())))
            found[level] = _standing(sums | {NULL_HYPOTHESIS: baseline}, _TAG_COLUMNS, metric)
    return found


def _standing(sums: dict[str, np.ndarray], named: dict[str, metrics.Metric], metric: str) -> Standing:
    scores = {
        system: {name.replace("-", "_"): float(score(counts.sum(axis=0))) for name, score in named.items()}
        for system, counts in sums.items()
    }
    p_values: dict[str, dict[str, float]] = {system: {} for system in sums}
    for first, second in combinations(sums, 2):
        p_value = randomisation_test(named[metric], sums[first], sums[second])
        p_values[first][second] = p_values[second][first] = p_value
    return Standing(metric.replace("-", "_"), scores, p_values)
