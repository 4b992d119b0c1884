"""The independent networks of Esplà-Gomis et al. (2019), section 4.1, and their cascaded revision, 4.2."""

import torch
from torch import Tensor, nn

from qe_spark.config import ModelSettings
from qe_spark.models.dropout import Dropout
from qe_spark.models.network import Columns, Inputs, Logits, Network, summed_loss
from qe_spark.models.single import Encoder, contexts, he_linear, window


class Isolated(nn.Module):
    """Judges a word, or a gap, by its own features."""

    def __init__(self, columns: Columns, level: str, dropout: float) -> None:
        super().__init__()
        self.encoder = Encoder(columns, level, dropout)
        self.output = he_linear(self.encoder.width, 1)

    def forward(self, inputs: Inputs) -> Tensor:
        """[rows + 1]: logits, of which the last is for any position outside the segment."""
        return self.output(self.encoder(inputs))[:, 0]


class Independent(Network):
    """One network for words and one for gaps, each trained and stopped by itself."""

    def __init__(self, settings: ModelSettings, columns: Columns) -> None:
        super().__init__(settings, columns)
        # The baseline features say nothing of gaps.
        self.levels = tuple(level for level in self.levels if any(b.endswith(f".{level}") for b in columns))
        self.isolated = nn.ModuleDict(
            {level: Isolated(columns, level, settings.dropout) for level in self.levels}
        )

    def forward(self, inputs: Inputs) -> Logits:
        return {level: network(inputs)[:-1] for level, network in self.isolated.items()}

    def stages(self) -> list[list[nn.Parameter]]:
        return [list(network.parameters()) for network in self.isolated.values()]

    def loss(self, inputs: Inputs, stage: int) -> Tensor:
        level = self.levels[stage]
        return summed_loss(self.isolated[level](inputs)[:-1], inputs[f"labels.{level}"])


class _Revised(Network):
    """Two more networks revise the isolated predictions, from those of the words and gaps around."""

    def __init__(self, settings: ModelSettings, columns: Columns) -> None:
        super().__init__(settings, columns)
        self.contexts = contexts(settings)
        self.isolated = nn.ModuleDict(
            {level: Isolated(columns, level, settings.dropout) for level in self.levels}
        )
        # Each prediction in the window comes with a flag that says if its position is missing.
        width = sum(2 * (2 * context + 1) for context in self.contexts.values())
        hidden = settings.hidden or width
        self.revisions = nn.ModuleDict(
            {
                level: nn.Sequential(
                    he_linear(width, hidden), nn.ReLU(), Dropout(settings.dropout), he_linear(hidden, 1)
                )
                for level in self.levels
            }
        )

    def first_logits(self, inputs: Inputs) -> Logits:
        return {level: network(inputs) for level, network in self.isolated.items()}

    def revise(self, inputs: Inputs, first: Logits) -> Logits:
        windows = []
        for level, logits in first.items():
            missing = torch.zeros_like(logits)
            missing[-1] = 1
            if level == "words":
                missing[inputs.rows.starts] = 1
            # Centred and spread, which the next layer's weights could undo, so that it learns in fewer steps.
            predictions = 4 * (self.at_missing(logits.sigmoid(), missing) - 0.5)
            windows.append(window(torch.stack([predictions, missing], dim=1), inputs, self.contexts[level]))
        seen = torch.cat(windows, dim=1)
        return {level: network(seen)[:, 0] for level, network in self.revisions.items()}

    def at_missing(self, predictions: Tensor, missing: Tensor) -> Tensor:
        return predictions

    def forward(self, inputs: Inputs) -> Logits:
        return self.revise(inputs, self.first_logits(inputs))


class Cascade(_Revised):
    """Trained in two steps: the isolated networks, then the revisions on their fixed predictions."""

    def at_missing(self, predictions: Tensor, missing: Tensor) -> Tensor:
        return predictions.masked_fill(missing > 0, 0.5)

    def stages(self) -> list[list[nn.Parameter]]:
        return [
            *(list(network.parameters()) for network in self.isolated.values()),
            list(self.revisions.parameters()),
        ]

    def loss(self, inputs: Inputs, stage: int) -> Tensor:
        if stage < len(self.levels):
            level = self.levels[stage]
            return summed_loss(self.isolated[level](inputs)[:-1], inputs[f"labels.{level}"])
        # They are trained by now, and give their predictions without dropout.
        self.isolated.eval()
        return super().loss(inputs, stage)


class JointCascade(_Revised):
    """Trained in one step. The isolated networks are tied across the window, and have losses of their own."""

    def loss(self, inputs: Inputs, stage: int) -> Tensor:
        first = self.first_logits(inputs)
        revised = self.revise(inputs, first)
        # Each window predicts its positions in isolation too, and every loss weighs the same.
        return torch.stack(
            [
                summed_loss(revised[level], inputs[f"labels.{level}"])
                + (2 * context + 1) * summed_loss(first[level][:-1], inputs[f"labels.{level}"])
                for level, context in self.contexts.items()
            ]
        ).sum()
