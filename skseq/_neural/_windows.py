"""Running an encoder over flat sequences of any length."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from .._compute import Array
from .._inputs import Windows
from ._device import to_device

#: Padded positions in one call; on a CPU, few enough to stay in the cache.
_CELLS = {"cpu": 2048, "cuda": 65536}


def run_in_windows(
    encode: Callable[[Tensor, Tensor], Tensor], x: Tensor, lengths: Array, window: int
) -> Tensor:
    """One output row for each row of `x`, which must not be empty.

    `encode` takes sequences padded on the right, (batch, length, ...), and their lengths.
    """

    def run(positions: Array, sizes: Array) -> Tensor:
        padded = x.index_select(0, to_device(positions.ravel(), x))
        return encode(padded.unflatten(0, positions.shape), to_device(sizes, x))

    return run_on_positions(run, lengths, window, x)


def run_on_positions(
    run: Callable[[Array, Array], Tensor], lengths: Array, window: int, like: Tensor
) -> Tensor:
    """The same, where `run` takes the padded positions themselves."""
    windows, outputs, places = Windows.of(lengths, window), [], []
    order = np.argsort(-windows.sizes, kind="stable")
    while len(order):
        room = _CELLS.get(like.device.type, 2048) // windows.sizes[order[0]]
        group, order = np.split(order, [max(1, room)])
        positions, sizes, kept = windows.pad(group)
        outputs.append(
            run(positions, sizes).flatten(0, 1).index_select(0, to_device(kept, like))
        )
        places.append(positions.ravel()[kept])
    return torch.cat(outputs).index_select(
        0, to_device(np.argsort(np.concatenate(places)), like)
    )
