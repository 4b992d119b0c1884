"""Sums by key over a stream of training segments, stored as four signed bytes for each key."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from qe_spark import storage
from qe_spark.compiled import inlined, kernel, prefetch
from qe_spark.tables.index import short_key
from qe_spark.tables.lookup import AHEAD, number_keys

# Past this many keys the rarest are dropped, so that neither memory nor a model grows without bound.
MAX_KEYS = 4_000_000
# A count is stored as this many times log(1 + count).
LOG_SCALE = 8


def sum_by_key(stream: Iterable[tuple[np.ndarray, np.ndarray]], width: int) -> tuple[np.ndarray, np.ndarray]:
    """Distinct keys, and the sums [keys, width] of their values. The first value says how common a key is."""
    keys, sums = np.empty(0, np.int64), np.empty((0, width), np.float32)
    for new_keys, values in stream:
        keys, sums = np.concatenate([keys, new_keys]), np.concatenate([sums, values], dtype=np.float32)
        numbers, firsts = number_keys(keys)
        keys = keys[firsts]
        sums = np.stack([np.bincount(numbers, column, len(keys)) for column in sums.T], axis=1)
        if len(keys) > MAX_KEYS:
            commonest = np.sort(np.argsort(-sums[:, 0], kind="stable")[:MAX_KEYS])
            keys, sums = keys[commonest], sums[commonest]
    return keys, sums


def log_counts(counts: np.ndarray) -> np.ndarray:
    return LOG_SCALE * np.log1p(counts)


@inlined
def _home(slots: np.ndarray, key: int) -> int:
    """A slot holds the key's low bits, so its high bits choose the slot."""
    return ((key >> 32) & (2**30 - 1)) * len(slots) >> 30


@inlined
def _find(slots: np.ndarray, key: int) -> int:
    slot, short = _home(slots, key), short_key(key)
    while (slots[slot, 0] != short) & (slots[slot, 0] != 0):
        slot = slot + 1 if slot + 1 < len(slots) else 0
    return slot


@kernel
def _build(keys: np.ndarray, values: np.ndarray) -> np.ndarray:
    slots = np.zeros((5 * len(keys) // 2 + 1, 2), np.int32)
    for row in range(len(keys)):
        slot = _find(slots, keys[row])
        slots[slot, 0], slots[slot, 1] = short_key(keys[row]), values[row]
    return slots


@kernel
def _look_up(slots: np.ndarray, keys: np.ndarray) -> np.ndarray:
    values = np.empty(len(keys), np.int32)
    for row in range(len(keys)):
        prefetch(slots, 2 * _home(slots, keys[min(row + AHEAD, len(keys) - 1)]))
        values[row] = slots[_find(slots, keys[row]), 1]
    return values


def write_values(location: str, keys: np.ndarray, values: np.ndarray) -> None:
    """Store up to four values for each key, rounded to whole numbers within ±127."""
    packed = np.zeros((len(keys), 4), np.int8)
    packed[:, : values.shape[1]] = np.rint(values).clip(-127, 127)
    storage.write_array(location, _build(keys, packed.view(np.int32).ravel()))


class Values:
    """What `write_values` stored. Slots are half the size of `tables.lookup`'s: they are a model's bulk."""

    def __init__(self, path: Path) -> None:
        self._slots = storage.map_array(path)

    def __getitem__(self, keys: np.ndarray) -> np.ndarray:
        """int8 [*keys.shape, 4], with zeros for an unknown key."""
        return _look_up(self._slots, keys.ravel()).view(np.int8).reshape(*keys.shape, 4)
