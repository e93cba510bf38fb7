"""Dropout that is cheap on a CPU."""

from torch import Tensor, nn

from ..device import on_host
from ..kernels import dropout_mask, linear


def dropout(x: Tensor, rate: float) -> Tensor:
    """``functional.dropout``, with a faster random mask."""
    if not rate or not on_host(x):
        return nn.functional.dropout(x, rate)
    return x * dropout_mask(x.shape, rate).to(x.dtype)


def add_linear(x: Tensor, inputs: Tensor, layer: nn.Module, rate: float) -> Tensor:
    """``x + dropout(layer(inputs))``, the end of a residual branch."""
    if rate:
        return x + dropout(linear(inputs, layer), rate)
    return linear(inputs, layer, residual=x)


class Dropout(nn.Module):
    """``nn.Dropout``, through `dropout`."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, x: Tensor) -> Tensor:
        return dropout(x, self.rate) if self.training else x
