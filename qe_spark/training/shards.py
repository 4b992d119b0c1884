"""Features on disk, and the share of them that each rank streams."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from safetensors.numpy import load, save

from qe_spark import storage
from qe_spark.compiled import groups_of, offsets_of
from qe_spark.features.blocks import Blocks, Features

# Segments are shuffled within windows of this size, and shards between them.
WINDOW_BYTES = 400 << 20
SHARD_TOKENS = 200_000
_FEWEST_STEPS = 30


@dataclass(frozen=True)
class Shard:
    location: str
    segments: int
    size: int
    # Of its longest block.
    rows: int

    @classmethod
    def write(cls, location: str, features: Features) -> "Shard":
        arrays = _arrays(features)
        content = save({name: np.ascontiguousarray(array) for name, array in arrays.items()})
        storage.write_bytes(location, content)
        return cls(location, len(features), len(content), max(map(len, arrays.values())))

    def read(self) -> Features:
        return _features(load(storage.read_bytes(self.location)))


def _arrays(features: Features) -> Blocks:
    return {"mt_lengths": features.mt_lengths, "source_lengths": features.source_lengths, **features.blocks}


def _features(arrays: Blocks) -> Features:
    return Features(arrays.pop("mt_lengths"), arrays.pop("source_lengths"), arrays)


class Stream:
    """One rank's equal share of the segments, as batches. Every rank gets the same number of batches."""

    def __init__(self, shards: Sequence[Shard], batch_size: int, rank: int = 0, ranks: int = 1) -> None:
        bounds = offsets_of(np.array([shard.segments for shard in shards]))
        first, last = bounds[-1] * rank // ranks, bounds[-1] * (rank + 1) // ranks
        owned = np.clip(bounds, first, last)
        self._pieces = [
            (shard, np.arange(start, end) - base)
            for shard, base, start, end in zip(shards, bounds, owned, owned[1:], strict=False)
            if end > start
        ]
        self._rank, self._segments = rank, int(last - first)
        # Little data gets smaller batches, so that an epoch still takes enough steps to learn.
        self.steps = int(
            max(-(-bounds[-1] // (batch_size * ranks)), min(_FEWEST_STEPS, bounds[-1] // ranks), 1)
        )
        self._kept: Features | None = None

    def batches(self, seed: Sequence[int] | None = None) -> Iterator[Features | None]:
        """One pass, shuffled if there is a seed. None is a step in which this rank has no segments."""
        random = None if seed is None else np.random.default_rng([*seed, self._rank])
        windows = self._windows(random)
        window, order = None, np.empty(0, np.int64)
        for wanted in np.diff(np.arange(self.steps + 1) * self._segments // self.steps):
            parts = []
            while wanted:
                if window is None or not len(order):
                    window = None  # freed before the next is read
                    window = next(windows)
                    order = random.permutation(len(window)) if random else np.arange(len(window))
                parts.append(window.take(order[:wanted]))
                order, wanted = order[wanted:], wanted - len(parts[-1])
            yield None if not parts else parts[0] if len(parts) == 1 else Features.join(parts)

    def _windows(self, random: np.random.Generator | None) -> Iterator[Features]:
        sizes = np.array([shard.size for shard, _ in self._pieces])
        if sizes.sum() <= WINDOW_BYTES:
            if self._kept is None:
                self._kept = self._read(np.arange(len(sizes)))
            yield self._kept
            return
        order = random.permutation(len(sizes)) if random else np.arange(len(sizes))
        for group in groups_of(sizes[order], WINDOW_BYTES):
            yield self._read(order[group])

    def _read(self, numbers: np.ndarray) -> Features:
        """Filled a shard at a time, as joining them would hold the window twice."""
        pieces = [self._pieces[number] for number in numbers]
        room, filled = sum(shard.rows for shard, _ in pieces), Counter[str]()
        window: Blocks = {}
        for shard, own in pieces:
            features = shard.read() if len(own) == shard.segments else shard.read().take(own)
            for name, array in _arrays(features).items():
                if name not in window:
                    window[name] = np.empty((room, *array.shape[1:]), array.dtype)
                window[name][filled[name] : filled[name] + len(array)] = array
                filled[name] += len(array)
        return _features({name: array[: filled[name]] for name, array in window.items()})
