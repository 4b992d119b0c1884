"""A table, or a slice of one, arranged for the kernels to probe."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qe_spark import storage
from qe_spark.compiled import inlined, kernel, prefetch
from qe_spark.tables import store
from qe_spark.tables.lookup import build_slots, read_only
from qe_spark.text.hashing import phrase_keys

# Columns of an entry: the other phrase's key, the bits of its float32 share of the total, and for a
# forward entry the target's length and words. Keys here are cut to 32 bits, as they meet only one segment's.
KEY, SHARE, LENGTH, WORDS = range(4)
_COUNT_BITS = 20
# About 500 MB of index, which takes 2 GB to build.
MAX_INDEXED_PAIRS = 5_000_000


@inlined
def short_key(key: int) -> int:
    return np.int32(np.int32(key) | np.int32(1 << 30))  # type: ignore[return-value]


@inlined
def entry_range(value: int) -> tuple[int, int]:
    """The rows of entries that a slot's value stands for."""
    start = value >> _COUNT_BITS
    return start, start + (value & ((1 << _COUNT_BITS) - 1))


@inlined
def prefetch_entries(entries: np.ndarray, hits: np.ndarray, first: int, last: int) -> None:
    """Start loading the entries of these slot values."""
    for hit in range(first, last):
        prefetch(entries, (hits[hit] >> _COUNT_BITS) * entries.shape[1])


@kernel
def short_keys(keys: np.ndarray) -> np.ndarray:
    short = np.empty(len(keys), np.int32)
    for row in range(len(keys)):
        short[row] = short_key(keys[row])
    return short


def arrange(
    keys: np.ndarray, others: np.ndarray, shares: np.ndarray, *more: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Slots and entries for one direction. The order is fixed, so that sums are equal for any slice."""
    order = np.argsort(others, kind="stable")
    order = order[np.argsort(keys[order], kind="stable")]
    distinct, starts, counts = np.unique(keys[order], return_index=True, return_counts=True)
    entries = np.column_stack([short_keys(others.copy()), shares.astype(np.float32).view(np.int32), *more])
    return read_only(build_slots(distinct, (starts << _COUNT_BITS) + counts)), read_only(entries[order])


def _direction(pairs: pa.Table, side: str, other: str, *more: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    shares = pairs["count"].to_numpy() / pairs[f"{side}_total"].to_numpy()
    return arrange(pairs[f"{side}_key"].to_numpy(), pairs[f"{other}_key"].to_numpy(), shares, *more)


class TableIndex(NamedTuple):
    """Slots map the key of a phrase to the entries of its translations."""

    forward_slots: np.ndarray
    forward: np.ndarray
    backward_slots: np.ndarray
    backward: np.ndarray

    @classmethod
    def from_pairs(cls, pairs: pa.Table, longest_target: int = 5) -> "TableIndex":
        """Index rows in `store.SCHEMA`, but for those with a longer target."""
        pairs = pairs.filter(pc.less(pc.count_substring(pairs["target"], " "), longest_target))
        forward = pairs.filter(pairs["forward"])
        phrases = pc.split_pattern(forward["target"].combine_chunks(), " ")
        lengths = pc.list_value_length(phrases).to_numpy()
        words = np.zeros((len(forward), longest_target), np.int32)
        words[np.arange(longest_target) < lengths[:, None]] = short_keys(phrase_keys(phrases.flatten()))
        return cls(
            *_direction(forward, "source", "target", lengths.astype(np.int32), words),
            *_direction(pairs.filter(pairs["backward"]), "target", "source"),
        )

    @classmethod
    def open(cls, folder: Path) -> "TableIndex":
        return cls(*(storage.map_array(folder / f"{name}.npy") for name in cls._fields))

    def save(self, folder: str) -> None:
        for name, array in zip(self._fields, self, strict=True):
            storage.write_array(f"{folder}/{name}.npy", array)


def index_table(table: str, folder: str, longest_target: int) -> None:
    """Write the index of a table that is small enough to give whole to every worker."""
    if store.read_info(table).pairs <= MAX_INDEXED_PAIRS:
        TableIndex.from_pairs(store.read_pairs(table), longest_target).save(folder)
