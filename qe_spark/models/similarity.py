"""The models of Basu et al. (2018): a word is BAD when its source is unlike those that it was kept for."""

import torch
from torch import nn

from qe_spark.config import ModelSettings
from qe_spark.models.network import Columns, Inputs, Logits, Network

# Only a start for calibration, which sets the slope.
_SLOPE = 4


class Similarity(Network):
    """Nothing is trained but the threshold. A word that is not judged is OK at any threshold."""

    levels = ("words",)

    def __init__(self, settings: ModelSettings, columns: Columns) -> None:
        super().__init__(settings, columns)
        self._block = f"{settings.architecture}.words"

    def forward(self, inputs: Inputs) -> Logits:
        similarity, judged = inputs[self._block].unbind(1)
        return {"words": torch.where(judged > 0, -_SLOPE * similarity, -torch.inf)}

    def stages(self) -> list[list[nn.Parameter]]:
        return []
