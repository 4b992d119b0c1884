"""From the encoder's states to what the network reads: standardised, and compared with the other side's."""

import json
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from qe_spark.encoder.pieces import Pieces

MOMENTS = "moments.npy"
SIMILARITIES = 5
_SHARPNESS = 20.0
# In deviations. A few pieces, on which heads rest when they have nothing to attend to, are far outside.
_LARGEST = 6.0


def moments_of(states: Tensor) -> np.ndarray:
    return torch.stack([states.float().mean(0), states.float().std(0, correction=0).clamp(min=1e-2)]).numpy()


class Comparison:
    def __init__(self, folder: Path) -> None:
        self._moments = torch.from_numpy(np.load(folder / MOMENTS))
        self.vector_width = json.loads((folder / "config.json").read_bytes())["hidden_size"]
        self.width = self._moments.shape[1] + SIMILARITIES

    def __call__(self, states: Tensor, pieces: Pieces) -> dict[str, Tensor]:
        """Blocks of `states`, and of `matches`: the place of the other side's most similar word, or -1."""
        mean, deviation = self._moments.to(states.device)
        sides = ((states - mean) / deviation).clamp(-_LARGEST, _LARGEST).split(pieces.sizes)
        found: tuple[list[Tensor], ...] = [], []
        for source, mt in zip(sides[::2], sides[1::2], strict=True):
            cosines = self._directions(source) @ self._directions(mt[1:]).T
            found[0].append(_similarities(cosines))
            found[1].append(functional.pad(_similarities(cosines.T), (0, 0, 1, 0)))
        blocks = {}
        for side, level in enumerate(("source_words", "words")):
            similarities = torch.cat(found[side])
            blocks[f"states.{level}"] = torch.cat([torch.cat(sides[side::2]), similarities[:, 1:]], dim=1)
            blocks[f"matches.{level}"] = similarities[:, 0].long() - 1
        return blocks

    def _directions(self, side: Tensor) -> Tensor:
        """What a side's words have in common is mostly their language."""
        vectors = side[:, : self.vector_width].detach()
        return functional.normalize(vectors - vectors.sum(0) / (len(vectors) + 1), dim=1)


def _similarities(cosines: Tensor) -> Tensor:
    """For each row, the best column counted from 1, then features of about unit size."""
    if not cosines.numel():
        return cosines.new_zeros(len(cosines), 1 + SIMILARITIES)
    best, column = cosines.max(1)
    chooses, chosen = (cosines * _SHARPNESS).softmax(1), (cosines * _SHARPNESS).softmax(0)
    behind = best - cosines.amax(0)[column]
    features = [6 * best - 2, 6 * behind, 3 * chooses.amax(1) - 2, 2 * chosen.sum(1) - 2]
    return torch.stack([column + 1, *features, 3 * (chooses * chosen).sum(1) - 1.5], dim=1)
