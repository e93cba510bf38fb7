"""Running an encoder over flat sequences of any length."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._inputs import Windowing, Windows
from .._utils import Array, offsets_of, ranges, split_by_size
from ._device import on_host, to_device
from ._placed import take
from ._products import round_rows

#: Padded positions in one call. On a CPU they stay in the cache, and CUDA's attention takes
#: at most 65,535 sequences.
_HOST_CELLS, _GPU_CELLS = 2048, 65_535
#: Positions that share the work on their distinct words.
_FLAT_CELLS = 4096


def run_in_windows(
    encode: Callable[[Tensor, Tensor], Tensor],
    x: Tensor,
    lengths: Array,
    window: Windowing,
) -> Tensor:
    """One output row for each row of `x`, which must not be empty.

    `encode` takes sequences padded on the right, (batch, length, ...), and their lengths.
    """

    def run(positions: Array, sizes: Array) -> Tensor:
        return encode(take(x, positions), to_device(sizes, x))

    return run_on_positions(run, lengths, window, x)


def run_on_words(
    encoder: Any, words: Tensor, kinds: Array, lengths: Array, window: Windowing
) -> Tensor:
    """The same, where position p is ``words[kinds[p]]``.

    On a CPU, an encoder that `reads_words` multiplies each word once, and pads nothing.
    """
    if not (on_host(words) and getattr(encoder, "reads_words", False)):
        return run_in_windows(encoder, take(words, kinds), lengths, window)
    windows, outputs = Windows.of(lengths, window), []
    for bounds in split_by_size(offsets_of(windows.sizes), _FLAT_CELLS):
        starts, sizes, low, high = (part[slice(*bounds)] for part in windows[1:])
        used, own = np.unique(kinds[ranges(starts, sizes)], return_inverse=True)
        # Spare words, and spare sequences of one token, round both counts up.
        x = take(words, np.resize(used, round_rows(len(used))))
        spare = np.ones(round_rows(len(own)) - len(own), int)
        states = encoder.read_words(
            x, np.append(own, 0 * spare), np.append(sizes, spare)
        )
        kept = ranges(offsets_of(sizes)[:-1] + low - starts, high - low)
        outputs.append(
            states[: len(own)] if len(kept) == len(own) else take(states, kept)
        )
    return torch.cat(outputs) if len(outputs) > 1 else outputs[0]


def run_on_positions(
    run: Callable[[Array, Array], Tensor],
    lengths: Array,
    window: Windowing,
    like: Tensor,
) -> Tensor:
    """As `run_in_windows`, where `run` takes the padded positions themselves."""
    windows, outputs, done = Windows.of(lengths, window), [], 0
    order = np.argsort(-windows.sizes, kind="stable")
    cells = np.empty(lengths.sum(), int)
    while len(order):
        room = (_HOST_CELLS if on_host(like) else _GPU_CELLS) // windows.sizes[order[0]]
        group, order = np.split(order, [max(1, room)])
        positions, sizes, kept = windows.pad(group)
        outputs.append(run(positions, sizes).flatten(0, 1))
        cells[positions.ravel()[kept]] = done + kept
        done += positions.size
    return take(torch.cat(outputs) if len(outputs) > 1 else outputs[0], cells)
