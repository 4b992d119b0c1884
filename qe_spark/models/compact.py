"""The default network: narrow convolutions over the features of both sides, joined by the word alignment."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from qe_spark.config import ModelSettings
from qe_spark.features.blocks import LEVELS
from qe_spark.features.fluency import IDENTITIES
from qe_spark.models.dropout import Dropout
from qe_spark.models.network import Columns, Inputs, Logits, Network, Rows, Standardised, summed_loss

_HIDDEN, _SOURCE_HIDDEN = 80, 32
_LOSS_WEIGHTS = {"words": 1.0, "gaps": 1.0, "source_words": 0.5, "segments": 4.0}
# Class vectors overfit a few thousand segments long before the rest does, so they are held back.
_CLASS_DROPOUT, _CLASS_GAIN = 0.5, 0.5


class Reader(nn.Module):
    """One side's features and word classes, as a vector for each row."""

    def __init__(self, columns: Columns, levels: tuple[str, ...], width: int) -> None:
        super().__init__()
        self.level = levels[0]
        self.features = Standardised(columns, *levels)
        self.project = nn.Linear(self.features.width, width)
        self.classes = nn.Embedding(IDENTITIES, width)
        self.drop = Dropout(_CLASS_DROPOUT)
        nn.init.zeros_(self.classes.weight)

    def forward(self, inputs: Inputs) -> Tensor:
        # Standardising the weights is far cheaper than standardising the rows.
        weight = self.project.weight * self.features.scale
        bias = self.project.bias - weight @ self.features.mean
        classes = self.drop(self.classes(inputs[f"identities.{self.level}"]))
        return classes.addmm_(self.features.raw(inputs), weight.T, beta=_CLASS_GAIN).add_(bias)


class Convolution(nn.Module):
    """A residual layer over each row and the two that are `reach` away in its segment."""

    def __init__(self, width: int, reach: int, dropout: float) -> None:
        super().__init__()
        self.reach = reach
        self.drop = Dropout(dropout)
        self.here = nn.Linear(width, width)
        self.before, self.after = nn.Linear(width, width, bias=False), nn.Linear(width, width, bias=False)

    def forward(self, state: Tensor, rows: Rows) -> Tensor:
        active, reach = self.drop(state.relu()), self.reach
        out = self.here(active).add_(state)
        out[reach:].addcmul_(self.before(active[:-reach]), rows.exists(-reach)[reach:])
        out[:-reach].addcmul_(self.after(active[reach:]), rows.exists(reach)[:-reach])
        return out


def partners(values: Tensor, links: Tensor, own: Rows, other: Rows, lead: int) -> Tensor:
    """The row of `values` that each link points to, or zeros. `lead` rows precede a segment's first word."""
    places = torch.where(links >= 0, other.starts[own.segment] + links + lead, len(values))
    return functional.pad(values, (0, 0, 0, 1)).index_select(0, places)


class Compact(Network):
    levels = LEVELS

    def __init__(self, settings: ModelSettings, columns: Columns) -> None:
        super().__init__(settings, columns)
        width, narrow, dropout = settings.hidden or _HIDDEN, _SOURCE_HIDDEN, settings.dropout
        self.activate = nn.Sequential(nn.ReLU(), Dropout(dropout))
        self.read_source = Reader(columns, ("source_words",), narrow)
        self.source_layer = Convolution(narrow, 1, dropout)
        self.read_mt = Reader(columns, ("words", "gaps"), width)
        self.from_source = nn.Linear(narrow, width, bias=False)
        self.near, self.far = Convolution(width, 1, dropout), Convolution(width, 2, dropout)
        self.segment = Standardised(columns, "segments")
        self.summarise = nn.Linear(width + narrow + self.segment.width, width)
        self.summary_to_mt, self.summary_to_source = nn.Linear(width, width), nn.Linear(width, narrow)
        self.to_source = nn.Linear(width, narrow, bias=False)
        self.mt_head, self.source_head = nn.Linear(width, 2), nn.Linear(narrow, 1)
        self.effort = nn.Linear(width + 3, 1)

    def forward(self, inputs: Inputs) -> Logits:
        rows, source_rows = inputs.rows, inputs.source_rows
        source = self.source_layer(self.read_source(inputs), source_rows)
        read = self.activate(source)
        aligned = partners(read, inputs["links.words"], rows, source_rows, 0)
        mt = self.near(self.read_mt(inputs).add_(self.from_source(aligned)), rows)

        # Errors cluster: a summary of the whole segment shifts the odds of all its words.
        pooled = [rows.mean(mt.relu()), source_rows.mean(read), self.segment(inputs)]
        summary = self.activate(self.summarise(torch.cat(pooled, dim=1)))
        mt = self.summary_to_mt(summary).index_select(0, rows.segment).add_(mt)
        mt = self.activate(self.far(mt, rows))
        tags = self.mt_head(mt)

        source = self.summary_to_source(summary).index_select(0, source_rows.segment).add_(source)
        source += partners(self.to_source(mt), inputs["links.source_words"], source_rows, rows, 1)
        source_tags = self.source_head(source.relu())

        # HTER is a correction to the share of words that are expected to be BAD.
        expected = tags.sigmoid() * functional.pad(rows.exists(-1), (0, 1), value=1)
        shares = torch.cat([rows.mean(expected), source_rows.mean(source_tags.sigmoid())], dim=1).logit(1e-3)
        effort = self.effort(torch.cat([summary, shares], dim=1)) + shares[:, :1]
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
