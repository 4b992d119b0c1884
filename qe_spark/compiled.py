"""One way to compile kernels, and the flat arrays that they work on."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

import numba
import numpy as np
import pyarrow as pa
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use, and keep the machine code on disk."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def inlined(function: Function) -> Function:
    """For the small helpers of inner loops, where passing arrays costs more than the work."""
    return cast(Function, numba.njit(cache=True, error_model="numpy", forceinline=True)(function))


def _prefetch(typing: Any, array: Any, item: Any) -> Any:
    """In a kernel: start loading an item of a contiguous array, counted flat, and go on meanwhile."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address, number = (
            builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t),
            cgutils.int32_t,
        )
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, number, number, number])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, number(0), number(3), number(1)])  # to read, keep near, data

    return numba.void(array, numba.int64), generate


prefetch: Any = intrinsic(_prefetch)


def string_buffers(strings: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """UTF-8 bytes, and the n+1 offsets of the strings in them."""
    strings = strings if strings.type == pa.string() else strings.cast(pa.large_string())
    _, offsets, data = strings.buffers()
    width = np.int32 if strings.type == pa.string() else np.int64
    first = strings.offset
    bounds = np.frombuffer(offsets, width)[first : first + len(strings) + 1] if len(strings) else [0]
    content = np.frombuffer(data or b"", np.uint8)
    # Numba compiles again for each mix of writable and read-only arguments.
    content.flags.writeable = False
    return content, np.array(bounds, np.int64)


def offsets_of(lengths: np.ndarray) -> np.ndarray:
    """The n+1 bounds of consecutive runs with these lengths."""
    return np.concatenate([np.zeros(1, np.int64), np.cumsum(lengths, dtype=np.int64)])


def ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """`arange(start, start + length)` for each pair, joined."""
    bounds = offsets_of(lengths)
    return np.repeat(starts - bounds[:-1], lengths) + np.arange(bounds[-1])


def groups_of(sizes: np.ndarray, most: int) -> Iterator[np.ndarray]:
    """Runs of row numbers whose sizes add up to about equal totals, near `most` or below it."""
    ends = np.cumsum(sizes)
    total = int(ends[-1]) if len(ends) else 0
    count = max(1, -(-total // most))
    cuts = np.searchsorted(ends, np.arange(1, count) * (total / count), side="right")
    return (rows for rows in np.split(np.arange(len(sizes)), cuts) if len(rows))
