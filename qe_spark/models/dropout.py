"""Dropout that is quick on a CPU, where drawing the numbers would cost more than a small layer."""

import torch
from torch import Tensor, nn


class Dropout(nn.Module):
    def __init__(self, share: float) -> None:
        super().__init__()
        self.share = share

    def forward(self, values: Tensor) -> Tensor:
        if not self.training or not self.share:
            return values
        # Each 64-bit draw decides on four values.
        draws = torch.empty(values.numel() // 4 + 1, dtype=torch.int64, device=values.device)
        draws = draws.random_(-(2**63), None).view(torch.int16)[: values.numel()].view(values.shape)
        return values * draws.to(values.dtype).ge_((self.share - 0.5) * 2**16).div_(1 - self.share)
