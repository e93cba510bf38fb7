"""Large matrix products on a CPU.

torch multiplies with MKL, which leaves half of a recent AMD core idle. It convolves with oneDNN,
which does not, but compiles a kernel for each new shape. So flat batches are rounded up to a
few sizes, and those are multiplied as convolutions of width one.
"""

from torch import Tensor, nn

from ._device import on_host

#: With fewer images than this, and one thread, torch would not choose oneDNN.
_IMAGES = 16
_FEWEST_ROWS = 256


def round_rows(n: int) -> int:
    """The next number of rows that `multiply` favours; at most an eighth more."""
    step = 1 << max(n.bit_length() - 4, 0) if n >= _FEWEST_ROWS else 1
    return -(-n // step) * step


def multiply(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """``functional.linear``."""
    if not (
        x.ndim == 2 and on_host(x) and _FEWEST_ROWS <= len(x) == round_rows(len(x))
    ):
        return nn.functional.linear(x, weight, bias)
    images = x.reshape(_IMAGES, -1, 1, x.shape[1]).permute(0, 3, 1, 2)
    products = nn.functional.conv2d(images, weight[:, :, None, None], bias)
    return products.permute(0, 2, 3, 1).reshape(len(x), -1)


class Linear(nn.Linear):
    """``nn.Linear``, through `multiply`."""

    def forward(self, x: Tensor) -> Tensor:
        return multiply(x, self.weight, self.bias)
