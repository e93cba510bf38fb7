"""Running an encoder over flat sequences of any length."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from .._compute import Array, ranges
from ._device import to_device

#: Takes sequences padded on the right, (batch, length, ...), and their lengths.
Encode = Callable[[Tensor, Array], Tensor]

#: Padded positions in one call; on a CPU, few enough to stay in the cache.
_CELLS = {"cpu": 2048, "cuda": 65536}


class Windows(NamedTuple):
    """How flat sequences are cut: `counts` windows for each, which overlap by a quarter.

    A window reads the positions ``starts:starts + sizes``, and answers for ``low:high``,
    in its middle. `stop` is where its sequence ends.
    """

    counts: Array
    starts: Array
    sizes: Array
    low: Array
    high: Array
    stop: Array

    @classmethod
    def of(cls, lengths: Array, window: int) -> "Windows":
        """Windows of at most this size."""
        margin = window // 8
        stride = np.where(lengths > window, window - 2 * margin, window)
        counts = -(-lengths // stride)
        stop = np.repeat(lengths.cumsum(), counts)
        first, stride = stop - np.repeat(lengths, counts), np.repeat(stride, counts)
        low = first + ranges(np.zeros_like(counts), counts) * stride
        high = np.minimum(low + stride, stop)
        starts = np.maximum(low - margin, first)
        return cls(
            counts, starts, np.minimum(high + margin, stop) - starts, low, high, stop
        )


def run_in_windows(encode: Encode, x: Tensor, lengths: Array, window: int) -> Tensor:
    """One output row for each row of `x`, which must not be empty."""
    _, starts, sizes, low, high, stop = Windows.of(lengths, window)
    outputs, places = [], []
    order = np.argsort(-sizes, kind="stable")
    while len(order):
        longest = sizes[order[0]]
        group, order = np.split(
            order, [max(1, _CELLS.get(x.device.type, 2048) // longest)]
        )
        positions = starts[group, None] + np.arange(longest)
        padded = x.index_select(
            0, to_device(np.minimum(positions, stop[group, None] - 1).ravel(), x)
        )
        output = encode(padded.unflatten(0, positions.shape), sizes[group]).flatten(
            0, 1
        )
        kept = np.flatnonzero(
            (low[group, None] <= positions) & (positions < high[group, None])
        )
        outputs.append(output.index_select(0, to_device(kept, x)))
        places.append(positions.ravel()[kept])
    return torch.cat(outputs).index_select(
        0, to_device(np.argsort(np.concatenate(places)), x)
    )
