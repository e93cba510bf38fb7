"""Dropout masks on a CPU, where torch draws its random numbers one at a time."""

import numpy as np
import torch
from torch import Tensor

from ..._utils import Array, kernel


def dropout_mask(shape: torch.Size, rate: float) -> Tensor:
    """torch draws one seed, and a hash of that and its index decides each element."""
    factors = torch.empty(shape.numel())
    _draw(int(torch.randint(2**32, ())), float(rate), factors.numpy())
    return factors.view(shape)


@kernel
def _draw(seed: int, rate: float, factors: Array) -> None:
    """The hash is MurmurHash3's last step, whose 32 bits vectorise well."""
    threshold, factor = np.uint32(rate * 2**32), np.float32(1 / (1 - rate))
    for i in range(len(factors)):
        bits = np.uint32(seed + i)
        bits = np.uint32((bits ^ (bits >> np.uint32(16))) * np.uint32(0x85EBCA6B))
        bits = np.uint32((bits ^ (bits >> np.uint32(13))) * np.uint32(0xC2B2AE35))
        factors[i] = factor if bits >= threshold else np.float32(0)
