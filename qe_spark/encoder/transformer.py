"""The pretrained network's states, as a row for each word."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from qe_spark.encoder.integers import has_fast_integers, use_integers
from qe_spark.encoder.pieces import MT, SOURCE, Pieces, Windows, load_tokenizer
from qe_spark.encoder.pretrained import load_encoder

_BATCH_PIECES = {"cpu": 768, "cuda": 16_384}
# A window is padded to a multiple of this, whatever it is batched with.
_PADDING = {"cpu": 1, "cuda": 16}
_COMMON_PIECES = 5_000


def scoring_arithmetic(reduced: bool) -> str:
    if not reduced:
        return "float32"
    return "float16" if torch.cuda.is_available() else "int8" if has_fast_integers() else "float32"


def trains_in_bfloat16(device: torch.device) -> bool:
    return device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)


class Transformer(nn.Module):
    """With `reduced` precision, it uses the fastest arithmetic that the hardware has."""

    def __init__(self, folder: Path, reduced: bool) -> None:
        super().__init__()
        self.model, self._reduced = load_encoder(folder), reduced
        self._autocast: torch.dtype | None = None
        # RoBERTa keeps two positions for itself.
        self._windows = Windows(load_tokenizer(folder), self.model.config.max_position_embeddings - 2)

    @property
    def layers(self) -> nn.ModuleList:
        return self.model.encoder.layer

    def for_training(self, device: torch.device) -> "Transformer":
        self._autocast = torch.bfloat16 if self._reduced and trains_in_bfloat16(device) else None
        return self.to(device)

    def for_scoring(self) -> "Transformer":
        self.eval().to("cuda" if torch.cuda.is_available() else "cpu")
        arithmetic = scoring_arithmetic(self._reduced)
        self._autocast = torch.float16 if arithmetic == "float16" else None
        if arithmetic == "int8":
            ids = torch.arange(512) * 7919 % min(_COMMON_PIECES, self.model.config.vocab_size)
            use_integers(self.model, lambda: self.model(ids.view(16, 32)))
        return self

    def forward(self, pieces: Pieces) -> Tensor:
        """A word's row is the mean over its pieces."""
        device = self.model.device
        rows, states = [], []
        for batch in _batches(self._windows(pieces), device.type, self.model.config.pad_token_id):
            ids, types, sides, described = torch.from_numpy(batch).to(device).unbind(1)
            rows.append(described[described >= 0])
            states.append(self._read(ids, types, sides)[described >= 0])
        row, state = torch.cat(rows), torch.cat(states)
        counts = torch.bincount(row)
        return state.new_zeros(len(counts), state.shape[1]).index_add_(0, row, state) / counts[:, None]

    def _read(self, ids: Tensor, types: Tensor, sides: Tensor) -> Tensor:
        """[windows, pieces, width]: the vectors, then how each head attends across the sides."""
        with torch.autocast(ids.device.type, self._autocast, enabled=self._autocast is not None):
            read = self.model(ids, attention_mask=sides >= 0, token_type_ids=types, output_attentions=True)
        across = (sides[:, :, None] * sides[:, None, :] == SOURCE * MT)[:, None]
        crossing = torch.cat(read.attentions, dim=1).detach().float() * across
        attention = torch.cat([crossing.amax(3), crossing.sum(3), crossing.amax(2)], dim=1).transpose(1, 2)
        return torch.cat([read.last_hidden_state.float(), attention], dim=2)


def _batches(windows: Iterable[np.ndarray], device: str, padding_id: int) -> Iterator[np.ndarray]:
    """[windows, 4, length], from the shortest to the longest."""
    by_length = defaultdict(list)
    for window in windows:
        padding = np.tile([[padding_id], [0], [-1], [-1]], -window.shape[1] % _PADDING[device])
        by_length[window.shape[1] + padding.shape[1]].append(np.concatenate([window, padding], axis=1))
    for length, alike in sorted(by_length.items()):
        size = max(1, _BATCH_PIECES[device] // length)
        for start in range(0, len(alike), size):
            yield np.stack(alike[start : start + size])
