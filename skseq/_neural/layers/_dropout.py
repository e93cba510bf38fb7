"""Dropout that is cheap on a CPU."""

from torch import Tensor, nn

from ..device import on_host
from ..kernels import dropout_mask


class Dropout(nn.Module):
    """``nn.Dropout``, with a faster random mask."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, x: Tensor) -> Tensor:
        if not self.training or not self.rate or not on_host(x):
            return nn.functional.dropout(x, self.rate, self.training)
        return x * dropout_mask(x.shape, self.rate).to(x.dtype)
