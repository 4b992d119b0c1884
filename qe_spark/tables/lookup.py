"""An open-addressing hash table in one int64 array [size, 2] of keys and values, which can be memory-mapped.

Keys are hashes already, and never 0, which marks a free slot.
"""

import numpy as np

from qe_spark.compiled import inlined, kernel, prefetch

# Tables outgrow the processor's cache, so a slot is fetched this many look-ups before it is needed.
AHEAD = 24


@inlined
def capacity(entries: int) -> int:
    """A power of two that leaves the table at most half full."""
    size = 16
    while size < 2 * entries:
        size *= 2
    return size


@inlined
def slot_of(slots: np.ndarray, mask: int, key: int) -> int:
    """Where `key` is among the first `mask + 1` slots, or the free slot where it would go."""
    slot = key & mask
    # One branch, which is nearly always taken the same way; `and` would make two that are not.
    while (slots[slot, 0] != key) & (slots[slot, 0] != 0):
        slot = (slot + 1) & mask
    return slot


@inlined
def value_of(slots: np.ndarray, key: int) -> int:
    """0 for a key that is not there."""
    return slots[slot_of(slots, len(slots) - 1, key), 1]


@inlined
def clear(slots: np.ndarray, entries: int) -> int:
    """Empty as much of a scratch table as so many entries need, and return the mask for that part."""
    size = capacity(entries)
    for slot in range(size):
        slots[slot, 0] = slots[slot, 1] = 0
    return size - 1


@kernel
def build_slots(keys: np.ndarray, values: np.ndarray) -> np.ndarray:
    slots = np.zeros((capacity(len(keys)), 2), np.int64)
    for row in range(len(keys)):
        slot = slot_of(slots, len(slots) - 1, keys[row])
        slots[slot, 0], slots[slot, 1] = keys[row], values[row]
    return slots


@kernel
def look_up(slots: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """The value of each key, or 0."""
    values = np.empty(len(keys), np.int64)
    mask = len(slots) - 1
    for row in range(len(keys)):
        prefetch(slots, 2 * (keys[min(row + AHEAD, len(keys) - 1)] & mask))
        values[row] = value_of(slots, keys[row])
    return values


@kernel
def number_keys(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Number the distinct keys as they appear. Returns each row's number, and each number's first row."""
    slots = np.zeros((capacity(len(keys)), 2), np.int64)
    numbers, first_rows = np.empty(len(keys), np.int64), np.empty(len(keys), np.int64)
    count = 0
    for row in range(len(keys)):
        slot = slot_of(slots, len(slots) - 1, keys[row])
        if slots[slot, 0] == 0:
            slots[slot, 0], slots[slot, 1], first_rows[count] = keys[row], count, row
            count += 1
        numbers[row] = slots[slot, 1]
    return numbers, first_rows[:count]


def read_only(array: np.ndarray) -> np.ndarray:
    """As a memory-mapped array is, so that one compiled kernel serves built and loaded tables."""
    view = np.asarray(array).view()
    view.flags.writeable = False
    return view
