"""The one training loop, for one process or many."""

import copy
import math
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from safetensors.torch import load, save
from torch import Tensor, nn

from qe_spark import storage
from qe_spark.config import TrainConfig
from qe_spark.errors import QeError
from qe_spark.features.blocks import Features
from qe_spark.features.group import View
from qe_spark.models.architectures import build_network
from qe_spark.models.manifest import WEIGHTS
from qe_spark.models.network import Columns, Inputs, Network, Standardised
from qe_spark.training.ranks import Ranks
from qe_spark.training.shards import Shard, Stream

_EPOCHS_AVERAGED = 1.5
_MOST_STEPS_AVERAGED = 2_000
_DEV_BATCH = 256


@dataclass(frozen=True)
class Fitted:
    weights: bytes
    dev_loss: float
    parameters: int


class Optimiser:
    """AdamW on the gradient of all ranks' summed loss, divided by all ranks' tokens."""

    def __init__(self, network: Network, stage: int, config: TrainConfig, ranks: Ranks) -> None:
        self._network, self._stage, self._ranks = network, stage, ranks
        self.parameters, self._parts = network.stages()[stage], config.accumulate
        network.requires_grad_(False)
        # The gradients are views of one buffer, which ends in the loss and the tokens: one all-reduce a step.
        sizes = [parameter.numel() for parameter in self.parameters]
        self._buffer = torch.zeros(sum(sizes) + 2, device=ranks.device)
        for parameter, gradient in zip(self.parameters, self._buffer[:-2].split(sizes), strict=True):
            parameter.requires_grad_().grad = gradient.view_as(parameter)
        self._adam = torch.optim.AdamW(
            self.parameters,
            network.learning_rate(config, stage),
            weight_decay=config.weight_decay,
            fused=True,
        )

    def step(self, batch: Features | None) -> float:
        """Learn from this rank's part of a global batch. Returns the loss a token."""
        self._buffer.zero_()
        for part in _parts(batch, self._parts):
            loss = self._network.loss(Inputs(part, self._ranks.device), self._stage)
            loss.backward()
            self._buffer[-2] += loss.detach()
            self._buffer[-1] += int(part.row_offsets[-1])
        total = self._ranks.sum(self._buffer)
        torch.div(total, total[-1].clamp(min=1), out=self._buffer)
        self._adam.step()
        return float(self._buffer[-2])


def _parts(batch: Features | None, count: int) -> list[Features]:
    """Gradients accumulate over the parts of a batch, so that only one has to fit in memory."""
    if batch is None or count == 1:
        return [] if batch is None else [batch]
    return [batch.take(rows) for rows in np.array_split(np.arange(len(batch)), min(count, len(batch)))]


def initial_network(
    config: TrainConfig, columns: Columns, moments: Mapping[str, np.ndarray], whole: View | None = None
) -> Network:
    """The same on every rank, as it depends on the seed alone."""
    torch.manual_seed(config.seed)
    network = build_network(config, columns)
    for module in network.modules():
        if isinstance(module, Standardised):
            module.adapt(moments)
    if whole:
        network.open(whole.learnt)
        # Only a model that is being continued has weights. They lack any layers newly to be tuned.
        if storage.exists(weights := f"{whole.folder}/{WEIGHTS}"):
            network.load_state_dict(load(storage.read_bytes(weights)), strict=False)
    return network


def fit(
    ranks: Ranks,
    config: TrainConfig,
    columns: Columns,
    moments: Mapping[str, np.ndarray],
    train: Sequence[Shard],
    dev: Sequence[Shard],
    whole: View | None = None,
) -> Fitted:
    """Train each stage of a network until its dev loss stops falling, and keep its best epoch."""
    network = initial_network(config, columns, moments, whole).to(ranks.device)
    torch.manual_seed(config.seed + (ranks.rank + 1 << 32))
    streams = (
        Stream(train, config.batch_size, ranks.rank, ranks.size),
        Stream(dev, _DEV_BATCH, ranks.rank, ranks.size),
    )
    with network.threads():
        stages = range(len(network.stages()))
        losses = [_fit_stage(network, stage, config, ranks, *streams) for stage in stages]
    weights = {name: tensor.cpu().contiguous() for name, tensor in network.state_dict().items()}
    return Fitted(save(weights), sum(losses), sum(parameter.numel() for parameter in network.parameters()))


def _fit_stage(
    network: Network, stage: int, config: TrainConfig, ranks: Ranks, train: Stream, dev: Stream
) -> float:
    judged = copy.deepcopy(network) if config.average_weights else network
    optimiser = Optimiser(network, stage, config, ranks)
    averaged = judged.stages()[stage]
    horizon = min(_EPOCHS_AVERAGED * train.steps, _MOST_STEPS_AVERAGED)
    best_loss, best_epoch, best = math.inf, 0, _snapshot(averaged)
    for epoch in range(1, config.epochs + 1):
        started, losses = time.perf_counter(), []
        network.train()
        for step, batch in enumerate(train.batches([config.seed, stage, epoch]), (epoch - 1) * train.steps):
            losses.append(optimiser.step(batch))
            if config.average_weights:
                _move_towards(averaged, optimiser.parameters, 1 / min(horizon, 1 + step / 4))
        seconds = time.perf_counter() - started
        dev_loss = _mean_loss(judged, stage, dev.batches(), ranks)
        if not math.isfinite(dev_loss):
            raise QeError(
                f"training diverged in epoch {epoch}: lower learning_rate from {config.learning_rate}"
            )
        if ranks.rank == 0:
            ranks.report(
                {
                    "stage": stage,
                    "epoch": epoch,
                    "train_loss": float(np.mean(losses)),
                    "dev_loss": dev_loss,
                    "epoch_seconds": seconds,
                }
            )
        if dev_loss < best_loss:
            best_loss, best_epoch, best = dev_loss, epoch, _snapshot(averaged)
        elif epoch - best_epoch >= config.patience:
            break
    _move_towards(optimiser.parameters, best, 1)
    return best_loss


def _snapshot(parameters: Iterable[nn.Parameter]) -> list[Tensor]:
    return [parameter.detach().clone() for parameter in parameters]


@torch.no_grad()
def _move_towards(parameters: Sequence[Tensor], goals: Sequence[Tensor], share: float) -> None:
    for parameter, goal in zip(parameters, goals, strict=True):
        parameter.lerp_(goal, share)


@torch.no_grad()
def _mean_loss(network: Network, stage: int, batches: Iterable[Features | None], ranks: Ranks) -> float:
    network.eval()
    total = torch.zeros(2, device=ranks.device)
    for batch in batches:
        own = torch.zeros(2, device=ranks.device)
        if batch is not None:
            own[0], own[1] = network.loss(Inputs(batch, ranks.device), stage), int(batch.row_offsets[-1])
        total += ranks.sum(own)
    return float(total[0] / total[1])
