"""Dropout that is cheap on a CPU."""

from torch import Tensor, nn

from ..device import on_host
from ..kernels import dropout_mask


def dropout(x: Tensor, rate: float) -> Tensor:
    """``functional.dropout``, with a faster random mask."""
    if not rate or not on_host(x):
        return nn.functional.dropout(x, rate)
    return x * dropout_mask(x.shape, rate).to(x.dtype)


class Dropout(nn.Module):
    """``nn.Dropout``, through `dropout`."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, x: Tensor) -> Tensor:
        return dropout(x, self.rate) if self.training else x
