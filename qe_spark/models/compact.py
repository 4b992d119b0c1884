"""The default network: narrow convolutions over the features of both sides, joined by the word alignment."""

import os

import torch
from torch import Tensor, nn
from torch.nn import functional

from qe_spark.config import ModelSettings
from qe_spark.features.blocks import LEVELS
from qe_spark.features.fluency import IDENTITIES
from qe_spark.models.network import Columns, Inputs, Logits, Network, Rows, Standardised, summed_loss

_HIDDEN = 64
_LOSS_WEIGHTS = {"words": 1.0, "gaps": 1.0, "source_words": 0.5, "segments": 4.0}
X = eval(os.environ.get("X", "{}"))


def _drop(values: Tensor, share: float, training: bool) -> Tensor:
    """Dropout from uniform numbers, which torch draws several times faster than Bernoulli ones on a CPU."""
    if not training or not share:
        return values
    return values * torch.rand_like(values).ge_(share).div_(1 - share)


class Reader(nn.Module):
    """One side's features and word classes, as a vector for each row."""

    def __init__(self, columns: Columns, levels: tuple[str, ...], width: int, dropout: float) -> None:
        super().__init__()
        self.level, self.dropout = levels[0], dropout
        self.features = Standardised(columns, *levels)
        self.project = nn.Linear(self.features.width, width)
        self.classes = nn.Embedding(IDENTITIES, width)
        nn.init.zeros_(self.classes.weight)

    def forward(self, inputs: Inputs) -> Tensor:
        # Standardising the weights is far cheaper than standardising the rows.
        weight = self.project.weight * self.features.scale
        values = functional.linear(
            self.features.raw(inputs), weight, self.project.bias - weight @ self.features.mean
        )
        if X.get("noemb"):
            return values
        return values.add_(
            _drop(self.classes(inputs[f"identities.{self.level}"]), X.get("edrop", 0.5), self.training)
        )


class Convolution(nn.Module):
    """A residual layer over each row and the two that are `reach` away in its segment."""

    def __init__(self, width: int, reach: int, dropout: float) -> None:
        super().__init__()
        self.reach, self.dropout = reach, dropout
        self.here = nn.Linear(width, width)
        self.before, self.after = nn.Linear(width, width, bias=False), nn.Linear(width, width, bias=False)

    def forward(self, state: Tensor, rows: Rows) -> Tensor:
        active, reach = _drop(state.relu(), self.dropout, self.training), self.reach
        out = self.here(active).add_(state)
        out[reach:].addcmul_(self.before(active)[:-reach], rows.exists(-reach)[reach:])
        out[:-reach].addcmul_(self.after(active)[reach:], rows.exists(reach)[:-reach])
        return out


def partners(values: Tensor, links: Tensor, own: Rows, other: Rows, lead: int) -> Tensor:
    """The row of `values` that each link points to, or zeros."""
    places = torch.where(links >= 0, other.starts[own.segment] + links + lead, len(values))
    return functional.pad(values, (0, 0, 0, 1)).index_select(0, places)


class Compact(Network):
    levels = LEVELS

    def __init__(self, settings: ModelSettings, columns: Columns) -> None:
        super().__init__(settings, columns)
        width, dropout = settings.hidden or _HIDDEN, settings.dropout
        narrow = max(1, width // 2)
        self.dropout = dropout
        self.read_source = Reader(columns, ("source_words",), narrow, dropout)
        self.source_layer = Convolution(narrow, 1, dropout)
        self.read_mt = Reader(columns, ("words", "gaps"), width, dropout)
        self.from_source = nn.Linear(narrow, width, bias=False)
        self.layers = nn.ModuleList(Convolution(width, reach, dropout) for reach in X.get("reach", (1, 2)))
        self.segment = Standardised(columns, "segments")
        self.summarise = nn.Linear(width + narrow + self.segment.width, width)
        self.from_summary = nn.Linear(width, width + narrow + 1)
        self.to_source = nn.Linear(width, narrow, bias=False)
        self.mt_head, self.source_head = nn.Linear(width, 2), nn.Linear(narrow, 1)
        self.effort = nn.Linear(width + 3, 1)

    def forward(self, inputs: Inputs) -> Logits:
        rows, source_rows = inputs.rows, inputs.source_rows
        source = self.source_layer(self.read_source(inputs), source_rows)
        read = self._active(source)
        mt = self.read_mt(inputs).add_(
            self.from_source(partners(read, inputs["links.words"], rows, source_rows, 0))
        )
        mt = self.layers[0](mt, rows)

        pooled = [rows.mean(mt.relu()), source_rows.mean(read), self.segment(inputs)]
        summary = self._active(self.summarise(torch.cat(pooled, dim=1)))
        for_mt, for_source, _ = self.from_summary(summary).split([mt.shape[1], source.shape[1], 1], dim=1)
        mt = mt + for_mt.index_select(0, rows.segment)
        for layer in self.layers[1:]:
            mt = layer(mt, rows)
        mt = self._active(mt)
        tags = self.mt_head(mt)

        source = source + for_source.index_select(0, source_rows.segment)
        source = source + partners(self.to_source(mt), inputs["links.source_words"], source_rows, rows, 1)
        source_tags = self.source_head(source.relu())

        expected = tags.sigmoid() * torch.cat([rows.exists(-1), torch.ones_like(rows.exists(-1))], dim=1)
        shares = torch.cat([rows.mean(expected), source_rows.mean(source_tags.sigmoid())], dim=1)
        effort = self.effort(torch.cat([summary, shares.logit(1e-3)], dim=1)) + shares[:, :1].logit(1e-3)
        return {
            "words": tags[:, 0],
            "gaps": tags[:, 1],
            "source_words": source_tags[:, 0],
            "segments": effort[:, 0],
        }

    def loss(self, inputs: Inputs, stage: int) -> Tensor:
        losses = [
            _LOSS_WEIGHTS[level] * summed_loss(logits, inputs[f"labels.{level}"])
            for level, logits in self(inputs).items()
        ]
        return torch.stack(losses).sum()

    def _active(self, state: Tensor) -> Tensor:
        return _drop(state.relu(), self.dropout, self.training)
