"""Array layouts that the kernels rely on."""

import math
from ctypes import addressof, c_char
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]

#: Floats in one SIMD vector. LLVM splits it where the CPU's registers are narrower.
LANES = 16


def padded_width(n: int) -> int:
    """Round up to whole vectors."""
    return -(-n // LANES) * LANES


def aligned_empty(*shape: int) -> Array:
    """A float32 array in which no vector straddles two cache lines."""
    size = math.prod(shape)
    buffer = np.empty(size + LANES, np.float32)
    skip = -(addressof(c_char.from_buffer(buffer.data)) // buffer.itemsize) % LANES
    return buffer[skip : skip + size].reshape(shape)


def offsets_of(lengths: ArrayLike) -> Array:
    """Where each of these runs starts when laid end to end, then the total."""
    lengths = np.asarray(lengths)
    offsets = np.zeros(len(lengths) + 1, np.int64)
    offsets[1:] = lengths.cumsum()
    return offsets


def longest_run(offsets: Array) -> int:
    """The greatest distance between neighbouring offsets."""
    if len(offsets) == 2:  # skip NumPy's overhead when predicting one sentence
        return int(offsets[1] - offsets[0])
    return int(np.diff(offsets).max(initial=0))


def ranges(starts: Array, counts: Array) -> Array:
    """``arange(start, start + count)`` for each pair, end to end."""
    offsets = offsets_of(counts)
    return np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], counts)


def take_runs(offsets: Array, chosen: Array) -> tuple[Array, Array]:
    """The flat indices of the chosen runs, and those runs' own offsets."""
    counts = offsets[chosen + 1] - offsets[chosen]
    return ranges(offsets[chosen], counts), offsets_of(counts)
