"""What all networks share: their input, its standardisation and the loss."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from qe_spark.config import ModelSettings, TrainConfig
from qe_spark.features.blocks import UNKNOWN, Features

Columns = Mapping[str, Sequence[str]]
# By level. Words and gaps are [rows], where the first row of a segment has no word; `segments` is HTER.
Logits = dict[str, Tensor]


class Rows:
    """Where the rows of consecutive segments stand."""

    def __init__(self, lengths: np.ndarray, device: torch.device) -> None:
        self.lengths = torch.from_numpy(lengths).to(device)
        self.segment = torch.repeat_interleave(self.lengths)
        self.starts = self.lengths.cumsum(0) - self.lengths
        self.position = torch.arange(len(self.segment), device=device) - self.starts[self.segment]
        self.remaining = self.lengths[self.segment] - 1 - self.position
        self._masks: dict[int, Tensor] = {}

    def exists(self, offset: int) -> Tensor:
        """[rows, 1]: 1 where the row `offset` further on is in the same segment, else 0."""
        if offset not in self._masks:
            room = self.position if offset < 0 else self.remaining
            self._masks[offset] = (room >= abs(offset)).float()[:, None]
        return self._masks[offset]

    def mean(self, values: Tensor) -> Tensor:
        """[rows, width] to [segments, width]."""
        sums = values.new_zeros(len(self.lengths), values.shape[1]).index_add_(0, self.segment, values)
        return sums / self.lengths.clamp(min=1)[:, None]


class Inputs:
    """A batch of features as tensors."""

    def __init__(self, features: Features, device: torch.device) -> None:
        self.features, self.device = features, device
        self.rows = Rows(features.mt_lengths + 1, device)

    @cached_property
    def source_rows(self) -> Rows:
        return Rows(self.features.source_lengths, self.device)

    def __getitem__(self, block: str) -> Tensor:
        return torch.from_numpy(self.features.blocks[block]).to(self.device)


class Standardised(nn.Module):
    """Some blocks side by side, with each feature at mean 0 and deviation 1 over the training data."""

    mean: Tensor
    scale: Tensor

    def __init__(self, columns: Columns, *levels: str) -> None:
        super().__init__()
        self.blocks = [block for block in columns if block.rpartition(".")[2] in levels]
        self.width = sum(len(columns[block]) for block in self.blocks)
        self.register_buffer("mean", torch.zeros(self.width))
        self.register_buffer("scale", torch.ones(self.width))

    def adapt(self, moments: Mapping[str, np.ndarray]) -> None:
        """From each block's rows of count, sum and sum of squares. A constant feature is silenced."""
        if self.blocks:
            count, total, squares = np.concatenate([moments[block] for block in self.blocks], axis=1)
            mean = total / np.maximum(count, 1)
            deviation = np.sqrt(np.maximum(squares / np.maximum(count, 1) - mean**2, 0))
            self.mean.copy_(torch.from_numpy(mean))
            # The floor keeps a flag that is rarely set from swamping the other features when it is.
            self.scale.copy_(torch.from_numpy((deviation > 1e-6) / np.maximum(deviation, 0.1)))

    def raw(self, inputs: Inputs) -> Tensor:
        """[rows, width], as computed."""
        if not self.blocks:
            return torch.zeros(len(inputs.rows.segment), 0, device=inputs.device)
        blocks = [inputs.features.blocks[block] for block in self.blocks]
        return torch.from_numpy(np.concatenate(blocks, axis=1, dtype=np.float32)).to(inputs.device)

    def forward(self, inputs: Inputs) -> Tensor:
        return self.raw(inputs).sub_(self.mean).mul_(self.scale)


def summed_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Cross-entropy over the labels that are known."""
    known = (labels != UNKNOWN).float()
    return functional.binary_cross_entropy_with_logits(logits, labels * known, known, reduction="sum")


class Network(nn.Module):
    """Subclasses are listed in `models.architectures`."""

    levels: tuple[str, ...] = ("words", "gaps")

    def __init__(self, settings: ModelSettings, columns: Columns) -> None:
        super().__init__()
        self._is_small = settings.architecture != "encoder"

    @contextmanager
    def threads(self) -> Iterator[None]:
        """A small network gains little from more threads, and stalls badly on them when a core is busy."""
        before = torch.get_num_threads()
        torch.set_num_threads(1 if self._is_small else before)
        try:
            yield
        finally:
            torch.set_num_threads(before)

    def forward(self, inputs: Inputs) -> Logits:
        raise NotImplementedError

    def open(self, folder_of: Callable[[str], Path]) -> None:
        """Build the parts that come from a feature group's files. It precedes training or loading weights."""

    def for_scoring(self) -> "Network":
        return self.eval()

    def learning_rate(self, config: TrainConfig, stage: int) -> float:
        return config.learning_rate

    def stages(self) -> list[list[nn.Parameter]]:
        """The parameters to train, in turn. Each stage stops early by its own loss."""
        return [list(self.parameters())]

    def loss(self, inputs: Inputs, stage: int) -> Tensor:
        """A sum over the batch. The training loop divides it by the tokens of all ranks."""
        logits = self(inputs)
        return torch.stack(
            [summed_loss(logits[level], inputs[f"labels.{level}"]) for level in self.levels]
        ).sum()
