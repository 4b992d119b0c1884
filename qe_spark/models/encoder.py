"""The compact network, which also reads a pretrained encoder's states and may fine-tune its top layers."""

from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor, nn

from qe_spark.config import ModelSettings, TrainConfig
from qe_spark.encoder.comparison import Comparison
from qe_spark.encoder.pieces import Pieces
from qe_spark.encoder.transformer import Transformer
from qe_spark.models.compact import Compact, partners
from qe_spark.models.dropout import Dropout
from qe_spark.models.network import Columns, Inputs, Logits

_PROJECTED = 96
# The states are many and overfit quickly, so they are held back.
_STATE_DROPOUT, _STATE_GAIN = 0.3, 0.15
# Our features are learnt sooner than the states and would crowd them out, so some segments go without.
_UNREAD_SHARE = 0.3


class _Described(Inputs):
    """Inputs, with what the encoder adds to the rows of each side."""

    def __init__(self, inputs: Inputs, added: dict[str, Tensor]) -> None:
        vars(self).update(vars(inputs))
        self.added = added


class _Joined(nn.Module):
    """One of the compact network's readers, plus the encoder's part."""

    def __init__(self, reader: nn.Module, level: str) -> None:
        super().__init__()
        self.reader, self.level = reader, level

    def forward(self, inputs: _Described) -> Tensor:
        read = self.reader(inputs)
        if self.training:
            rows = inputs.rows if self.level == "words" else inputs.source_rows
            is_read = torch.rand(len(rows.lengths), 1, device=inputs.device) >= _UNREAD_SHARE
            read = read * is_read[rows.segment]
        return read + inputs.added[self.level]


class WithEncoder(Compact):
    def __init__(self, settings: ModelSettings, columns: Columns) -> None:
        super().__init__(settings, columns)
        self._settings = settings
        self.drop, self.drop_joined = Dropout(_STATE_DROPOUT), Dropout(settings.dropout)
        readers = {"words": self.read_mt, "source_words": self.read_source}
        self.join = nn.ModuleDict(
            {
                level: nn.Linear(3 * _PROJECTED, reader.project.out_features)
                for level, reader in readers.items()
            }
        )
        self.read_mt, self.read_source = (_Joined(reader, level) for level, reader in readers.items())  # type: ignore[assignment]

    def open(self, folder_of: Callable[[str], Path]) -> None:
        folder, tuned = folder_of("encoder"), self._settings.tuned_layers
        self._compare = Comparison(folder)
        self.project = nn.Linear(self._compare.width, _PROJECTED)
        # In a list, so that the weights that training leaves alone are not saved a second time.
        self._transformer = [Transformer(folder, self._settings.reduced_precision)] if tuned else []
        self.tuned = nn.ModuleList(self._transformer[0].layers[-tuned:] if tuned else [])
        self._scoring = False

    def for_scoring(self) -> "WithEncoder":
        for transformer in self._transformer:
            transformer.for_scoring()
        self._scoring = True
        return self.eval()

    def stages(self) -> list[list[nn.Parameter]]:
        """The new layers learn first, as their random start would only damage the pretrained ones."""
        new = [parameter for name, parameter in self.named_parameters() if not name.startswith("tuned.")]
        return [new, [*new, *self.tuned.parameters()]] if self.tuned else [new]

    def learning_rate(self, config: TrainConfig, stage: int) -> float:
        return config.tuning_rate if stage else config.learning_rate

    def forward(self, inputs: Inputs) -> Logits:
        block = self._read(inputs)
        source, mt = (
            self.project(self.drop(block(f"states.{level}").float())) * _STATE_GAIN
            for level in ("source_words", "words")
        )
        rows, source_rows = inputs.rows, inputs.source_rows
        pairs = {
            "words": (mt, partners(source, block("matches.words"), rows, source_rows, 0)),
            "source_words": (source, partners(mt, block("matches.source_words"), source_rows, rows, 1)),
        }
        added = {
            level: self.join[level](self.drop_joined(torch.cat([own, match, (own - match).abs()], dim=1)))
            for level, (own, match) in pairs.items()
        }
        return super().forward(_Described(inputs, added))

    def _read(self, inputs: Inputs) -> Callable[[str], Tensor]:
        if not self._transformer:
            return inputs.__getitem__
        (transformer,), pieces = self._transformer, Pieces.of(inputs.features)
        if not self._scoring:
            transformer.for_training(inputs.device)
        return self._compare(transformer(pieces).to(inputs.device), pieces).__getitem__
