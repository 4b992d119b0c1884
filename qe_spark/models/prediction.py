"""From a network's logits to probabilities and effort."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel

from qe_spark.compiled import offsets_of

# Flat values by level: a word for each MT word, N+1 gaps, a source word for each, and `segments`.
ByLevel = dict[str, np.ndarray]


def without_first_rows(values: np.ndarray, mt_lengths: np.ndarray) -> np.ndarray:
    """The words of a `.words` block."""
    return np.delete(values, offsets_of(mt_lengths + 1)[:-1])


def join_levels(batches: Sequence[ByLevel]) -> ByLevel:
    return {level: np.concatenate([batch[level] for batch in batches]) for level in batches[0]}


def sigmoid(logits: np.ndarray) -> np.ndarray:
    """Only minus infinity gives 0. It stands for a word that the model does not judge, which is always OK."""
    return (logits != -np.inf) / (1 + np.exp(-np.clip(logits, -16, 16)))


def segment_sums(values: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    return np.bincount(np.repeat(np.arange(len(lengths)), lengths), values, len(lengths))


@dataclass(frozen=True)
class Prediction:
    p_bad: ByLevel
    hter: np.ndarray


class Calibration(BaseModel, frozen=True):
    """Fitted on dev: a slope and an intercept for the logits of each level, and of HTER."""

    levels: dict[str, tuple[float, float]]
    effort: tuple[float, float] = (1, 0)

    def probabilities(self, logits: ByLevel) -> ByLevel:
        return {
            level: sigmoid(slope * logits[level] + shift) for level, (slope, shift) in self.levels.items()
        }

    def __call__(self, logits: ByLevel, mt_lengths: np.ndarray) -> Prediction:
        p_bad = self.probabilities(logits)
        slope, shift = self.effort
        hter = sigmoid(slope * effort_logits(logits, p_bad, mt_lengths) + shift).astype(np.float32)
        # With no MT at all, everything is still to be written.
        hter[mt_lengths == 0] = 1
        if "gaps" in p_bad:
            p_bad["gaps"][np.repeat(mt_lengths == 0, mt_lengths + 1)] = 1
        return Prediction(p_bad, hter)


def effort_logits(logits: ByLevel, p_bad: ByLevel, mt_lengths: np.ndarray) -> np.ndarray:
    """Of the network's own HTER or, if it has none, of the share of words expected to be BAD."""
    if "segments" in logits:
        return logits["segments"]
    share = np.clip(segment_sums(p_bad["words"], mt_lengths) / np.maximum(mt_lengths, 1), 1e-3, 1 - 1e-3)
    return np.log(share / (1 - share))
