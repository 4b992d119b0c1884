"""The processes that train one network together."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

Report = dict[str, Any]


class Ranks:
    """One process on its own, on the GPU if it has one. Horovod's ranks are a subclass."""

    rank = 0
    size = 1

    def __init__(self, on_report: Callable[[Report], None] = lambda report: None) -> None:
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self._on_report = on_report

    def sum(self, values: Tensor) -> Tensor:
        """The sum over all ranks. Every rank must call it, in the same order."""
        return values

    def report(self, report: Report) -> None:
        """Tell the driver how training goes. Only rank 0 calls it."""
        self._on_report(report)
