"""Dropout that is cheap on a CPU."""

import numpy as np
import torch
from torch import Tensor, nn

from .._utils import Array, kernel
from ._device import on_host


class Dropout(nn.Module):
    """``nn.Dropout``, which on a CPU draws its random numbers one at a time.

    Here torch draws one seed, and a hash of that and its place decides each element.
    """

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, x: Tensor) -> Tensor:
        if not self.training or not self.rate or not on_host(x):
            return nn.functional.dropout(x, self.rate, self.training)
        factors = torch.empty(x.numel())
        _draw(int(torch.randint(2**32, ())), float(self.rate), factors.numpy())
        return x * factors.view(x.shape).to(x.dtype)


@kernel
def _draw(seed: int, rate: float, factors: Array) -> None:
    """The hash is MurmurHash3's last step, whose 32 bits vectorise well."""
    least, factor = np.uint32(rate * 2**32), np.float32(1 / (1 - rate))
    for i in range(len(factors)):
        bits = np.uint32(seed + i)
        bits = np.uint32((bits ^ (bits >> np.uint32(16))) * np.uint32(0x85EBCA6B))
        bits = np.uint32((bits ^ (bits >> np.uint32(13))) * np.uint32(0xC2B2AE35))
        factors[i] = factor if bits >= least else np.float32(0)
