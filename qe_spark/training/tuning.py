"""What is chosen on dev once a network is trained: calibration and thresholds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy.optimize import minimize

from qe_spark.compiled import groups_of
from qe_spark.evaluation.thresholds import tune_thresholds
from qe_spark.features.blocks import UNKNOWN
from qe_spark.models.inference import infer
from qe_spark.models.network import Network
from qe_spark.models.prediction import (
    ByLevel,
    Calibration,
    effort_logits,
    join_levels,
    segment_sums,
    sigmoid,
    without_first_rows,
)
from qe_spark.training.shards import Shard

_BATCH_TOKENS = 20_000
_DRAWN_SETS = 8
_HELD_OUT = pa.schema(
    [
        *((name, pa.float32()) for name in ("hter", "worst_word", "worst_gap", "true_hter")),
        ("edited", pa.bool_()),
        *((name, pa.int32()) for name in ("words", "source_words", "post_edit_words")),
    ]
)


@dataclass(frozen=True)
class Judged:
    """A network's logits for some segments, beside their labels."""

    logits: ByLevel
    # With the segments' `mt_lengths`, `source_lengths` and `target_lengths`.
    labels: ByLevel

    @classmethod
    def of(cls, network: Network, shards: Sequence[Shard]) -> "Judged":
        logits, labels = [], []
        for features in map(Shard.read, shards):
            logits += [
                infer(network, features.take(rows))
                for rows in groups_of(features.mt_lengths + 1, _BATCH_TOKENS)
            ]
            given = {
                name.partition(".")[2]: block
                for name, block in features.blocks.items()
                if name.startswith("labels.")
            }
            given["words"] = without_first_rows(given["words"], features.mt_lengths)
            given["target_lengths"] = features.blocks["target_lengths.segments"]
            labels.append(
                given | {"mt_lengths": features.mt_lengths, "source_lengths": features.source_lengths}
            )
        return cls(join_levels(logits), join_levels(labels))

    def known(self, level: str, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The values that have a label at this level, and those labels."""
        known = self.labels[level] != UNKNOWN
        return values[known], self.labels[level][known]


def calibrate(dev: Judged, levels: Sequence[str]) -> Calibration:
    """Platt scaling of each level that has labels, and of HTER."""
    pairs = {level: dev.known(level, dev.logits[level]) for level in levels}
    scaled = Calibration(levels={level: _platt(*pair) for level, pair in pairs.items() if len(pair[0])})
    effort = effort_logits(dev.logits, scaled.probabilities(dev.logits), dev.labels["mt_lengths"])
    return Calibration(levels=scaled.levels, effort=_platt(*dev.known("segments", effort)))


def _platt(logits: np.ndarray, bad: np.ndarray) -> tuple[float, float]:
    """Pulled a little towards no change, which matters when dev is tiny."""
    logits, bad = logits[logits != -np.inf], bad[logits != -np.inf]
    design, unchanged = np.column_stack([logits, np.ones(len(logits))]), np.array([1.0, 0.0])

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        scaled, change = design @ weights, weights - unchanged
        value = np.sum(np.logaddexp(0, scaled) - bad * scaled) + change @ change / 2
        return value, design.T @ (sigmoid(scaled) - bad) + change

    slope, shift = minimize(loss, unchanged, jac=True, bounds=[(0.01, None), (None, None)]).x
    return float(slope), float(shift)


def choose_thresholds(dev: Judged, calibration: Calibration, steadied: bool) -> dict[str, dict[str, float]]:
    """`steadied` adds labels drawn from the probabilities, which evens out the bumps of a small dev set."""
    thresholds, random = {}, np.random.default_rng(0)
    for level, probabilities in calibration.probabilities(dev.logits).items():
        p_bad, bad = dev.known(level, probabilities)
        drawn = random.random((_DRAWN_SETS * steadied, len(p_bad))) < p_bad
        thresholds[level] = tune_thresholds(np.tile(p_bad, 1 + len(drawn)), np.append(bad > 0, drawn))
    return thresholds


def held_out_efforts(network: Network, shards: Sequence[Shard], calibration: Calibration) -> pa.Table:
    """What triage and quotes need to know of the reserved segments. It has no text."""
    if not shards:
        return _HELD_OUT.empty_table()
    reserved = Judged.of(network, shards)
    labels, lengths = reserved.labels, reserved.labels["mt_lengths"]
    prediction = calibration(reserved.logits, lengths)
    worst, edited = {}, labels["segments"] > 0
    for level, sizes in (("words", lengths), ("gaps", lengths + 1)):
        worst[level] = np.zeros(len(sizes), np.float32)
        edited |= segment_sums(labels[level] > 0, sizes) > 0
        if level in prediction.p_bad:
            np.maximum.at(worst[level], np.repeat(np.arange(len(sizes)), sizes), prediction.p_bad[level])
    true_hter = pa.array(labels["segments"], mask=labels["segments"] == UNKNOWN)
    columns = [
        prediction.hter,
        worst["words"],
        worst["gaps"],
        true_hter,
        edited,
        lengths,
        labels["source_lengths"],
        labels["target_lengths"],
    ]
    return pa.table(columns, names=_HELD_OUT.names).cast(_HELD_OUT)
