"""Sums by key over a stream of training segments, stored as four small numbers for each key."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from qe_spark import storage
from qe_spark.tables.lookup import build_slots, look_up, number_keys

# Past this many keys the rarest are dropped, so that neither memory nor a model grows without bound.
MAX_KEYS = 4_000_000
SCALE = 1024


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


def write_values(location: str, keys: np.ndarray, values: np.ndarray) -> None:
    """Store up to four values for each key. They must lie within ±32."""
    packed = np.zeros((len(keys), 4), np.int16)
    packed[:, : values.shape[1]] = np.rint(values * SCALE)
    storage.write_array(location, build_slots(keys, packed.view(np.int64).ravel()))


class Values:
    """What `write_values` stored."""

    def __init__(self, path: Path) -> None:
        self._slots = storage.map_array(path)

    def __getitem__(self, keys: np.ndarray) -> np.ndarray:
        """int16 [*keys.shape, 4]: the values times `SCALE`, or zeros for an unknown key."""
        return look_up(self._slots, keys.ravel()).view(np.int16).reshape(*keys.shape, 4)
