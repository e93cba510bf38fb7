"""Dropout that is cheap on a CPU."""

import torch
from torch import Tensor, nn


class Dropout(nn.Module):
    """``nn.Dropout``, which on a CPU spends a whole random number on each element.

    Here one 64-bit number decides four elements.
    """

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, x: Tensor) -> Tensor:
        if not self.training or not self.rate or x.device.type != "cpu":
            return nn.functional.dropout(x, self.rate, self.training)
        bits = torch.empty(x.numel() // 4 + 1, dtype=torch.int64).random_(
            -(2**63), None
        )
        draws = bits.view(torch.int16)[: x.numel()].view(x.shape)
        kept = draws >= int(self.rate * 2**16) - 2**15
        return x * kept.to(x.dtype).mul_(1 / (1 - self.rate))
