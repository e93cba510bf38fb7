"""Encoders: each maps padded sequences and their lengths to `width` numbers a position.

Padding is on the right and holds anything; it never reaches a real position's output.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from .._utils import Array, ranges
from ._convolutional import Convolutional
from ._filters import Filters
from ._pooling import Runs
from ._positions import real_positions
from ._recurrent import Recurrent
from ._sru import SimpleRecurrent
from ._transformer import Transformer

_KINDS = {
    "recurrent": Recurrent,
    "sru": SimpleRecurrent,
    "convolutional": Convolutional,
    "filters": Filters,
    "transformer": Transformer,
}


class Sliced(nn.Module):
    """One encoder within short slices, side by side, and a second over the slices.

    A slice is summed up by the maximum of each feature. What the second encoder makes of it
    is added to each of its positions.
    """

    def __init__(self, n_inputs: int, kind: str, size: int, **options: Any) -> None:
        super().__init__()
        self.size = size
        own = options | {"window": size} if "window" in options else options
        self.within = build_encoder(n_inputs, kind, **own)
        self.width = self.within.width
        self.reads_words = getattr(self.within, "reads_words", False)
        self.across = build_encoder(self.width, kind, **options)
        # At full strength from the start, the context drowns what the slices say.
        self.gain = nn.Parameter(torch.full((self.width,), 0.1))

    def forward(self, x: Tensor, lengths: Tensor) -> Tensor:
        (batch, length), size = x.shape[:2], self.size
        size = size if torch.jit.is_tracing() else min(size, length)
        count = (length + size - 1) // size
        slices = nn.functional.pad(x, (0, 0, 0, count * size - length)).reshape(
            -1, size, x.shape[2]
        )
        sizes = lengths[:, None] - size * torch.arange(count, device=x.device)
        sizes = sizes.clamp(1, size).flatten()
        states = self.within(slices, sizes)
        padding = torch.where(real_positions(states, sizes), 0.0, -1e4)[..., None]
        summaries = (states + padding).max(dim=1).values.view(batch, count, self.width)
        context = self.across(summaries, (lengths + size - 1) // size)
        states = states + (self.gain * context).reshape(-1, 1, self.width)
        return states.reshape(batch, -1, self.width)[:, :length]

    def read_words(self, words: Tensor, kinds: Array, lengths: Array) -> Tensor:
        """`forward` on a CPU, for flat sequences whose position p is ``words[kinds[p]]``."""
        counts = -(-lengths // self.size)
        left = np.repeat(lengths, counts) - self.size * ranges(0 * counts, counts)
        sizes = np.minimum(left, self.size)
        states, slices = self.within.read_words(words, kinds, sizes), Runs(sizes)
        summaries = slices.pool(states, "max")
        context = self.across.read_words(summaries, np.arange(len(sizes)), counts)
        return states + slices.spread(self.gain * context)


def build_encoder(
    n_inputs: int, kind: str, slice_size: int | None = None, **options: Any
) -> Any:
    """An encoder, by the name that a saved model has for it."""
    if slice_size:
        return Sliced(n_inputs, kind, slice_size, **options)
    return _KINDS[kind](n_inputs, **options)
