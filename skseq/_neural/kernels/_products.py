"""Large matrix products on a CPU.

torch multiplies with MKL, which leaves half of a recent AMD core idle. It convolves with oneDNN,
which does not, but compiles a kernel for each new shape. So flat batches are rounded up to a
few sizes, and those are multiplied as convolutions of width one.
"""

from torch import Tensor, nn

from ..device import on_host
from ..inputs import MIN_ROUNDED_ROWS, round_rows

#: With fewer images than this, and one thread, torch would not choose oneDNN.
_IMAGES = 16


def linear(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """``functional.linear``."""
    is_flat = x.ndim == 2 and on_host(x)
    if not (is_flat and MIN_ROUNDED_ROWS <= len(x) == round_rows(len(x))):
        return nn.functional.linear(x, weight, bias)
    images = x.reshape(_IMAGES, -1, 1, x.shape[1]).permute(0, 3, 1, 2)
    products = nn.functional.conv2d(images, weight[:, :, None, None], bias)
    return products.permute(0, 2, 3, 1).reshape(len(x), -1)


class Linear(nn.Linear):
    """``nn.Linear``, through `linear`."""

    def forward(self, x: Tensor) -> Tensor:
        return linear(x, self.weight, self.bias)
