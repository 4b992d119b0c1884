"""The single network of Esplà-Gomis et al. (2019), section 4.3."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from qe_spark.config import ModelSettings
from qe_spark.models.dropout import Dropout
from qe_spark.models.network import Columns, Inputs, Logits, Network, Standardised


def he_linear(inputs: int, outputs: int) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.kaiming_uniform_(layer.weight, nonlinearity="relu")
    nn.init.zeros_(layer.bias)
    return layer


class Encoder(nn.Module):
    """The hidden layer over a word's or a gap's features: as wide as they are, with the padding flag."""

    def __init__(self, columns: Columns, level: str, dropout: float) -> None:
        super().__init__()
        self.level = level
        self.features = Standardised(columns, level)
        self.width = self.features.width + 1
        self.layer = he_linear(self.width, self.width)
        self.dropout = Dropout(dropout)

    def forward(self, inputs: Inputs) -> Tensor:
        """[rows + 1, width]. The last row stands for any position outside the segment."""
        values = functional.pad(self.features(inputs), (0, 1, 0, 1))
        missing = values.new_tensor([0] * self.features.width + [1])
        values[-1] = missing
        if self.level == "words":
            values[inputs.rows.starts] = missing
        return self.dropout(self.layer(values).relu_())


def window(values: Tensor, inputs: Inputs, context: int) -> Tensor:
    """[rows + 1, width] to [rows, (2 context + 1) width]: each row among its neighbours, or the last row."""
    rows = inputs.rows
    offsets = torch.arange(-context, context + 1, device=inputs.device)
    inside = (offsets >= -rows.position[:, None]) & (offsets <= rows.remaining[:, None])
    places = torch.where(
        inside, torch.arange(len(inside), device=inputs.device)[:, None] + offsets, len(inside)
    )
    return values.index_select(0, places.flatten()).reshape(len(inside), -1)


def contexts(settings: ModelSettings) -> dict[str, int]:
    """How many neighbours on each side a network sees of words and of gaps."""
    return {level: settings.context * (settings.context_of in ("both", level)) for level in ("words", "gaps")}


class Single(Network):
    """Shared hidden layers for each word and gap in a window feed a second one, which predicts both."""

    def __init__(self, settings: ModelSettings, columns: Columns) -> None:
        super().__init__(settings, columns)
        self.contexts = contexts(settings)
        encoders = {level: Encoder(columns, level, settings.dropout) for level in self.levels}
        self.encoders = nn.ModuleDict(encoders)
        width = sum((2 * self.contexts[level] + 1) * encoder.width for level, encoder in encoders.items())
        hidden = settings.hidden or width
        self.joint = nn.Sequential(
            he_linear(width, hidden), nn.ReLU(inplace=True), Dropout(settings.dropout), he_linear(hidden, 2)
        )

    def forward(self, inputs: Inputs) -> Logits:
        windows = [
            window(encoder(inputs), inputs, self.contexts[level]) for level, encoder in self.encoders.items()
        ]
        return dict(zip(self.levels, self.joint(torch.cat(windows, dim=1)).unbind(1), strict=True))
