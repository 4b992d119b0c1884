"""A bit for each key that a job asks for, so that most of a far larger table stays out of the shuffle."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

BITS = 1 << 28
# With more keys than this, over a fifth of the other pairs would pass too.
MOST_KEYS = BITS // 4


def _places(keys: np.ndarray, sides: np.ndarray | int) -> tuple[np.ndarray, np.ndarray]:
    bits = (keys ^ sides) & (BITS - 1)
    return bits >> 3, (1 << (bits & 7)).astype(np.uint8)


def sieve_of(requests: Iterable[pa.RecordBatch]) -> np.ndarray:
    """From batches of `key` and `side`. Sieves are merged by a bitwise or."""
    sieve = np.zeros(BITS // 8, np.uint8)
    for batch in requests:
        np.bitwise_or.at(sieve, *_places(batch["key"].to_numpy(), batch["side"].to_numpy()))
    return sieve


def passes(sieve: np.ndarray, keys: np.ndarray, side: int) -> np.ndarray:
    """True for every key that was asked for on this side, and for a few others."""
    places, masks = _places(keys, side)
    return (sieve[places] & masks) != 0
