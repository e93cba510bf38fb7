"""Layer normalisation. For prediction on a CPU, a kernel is faster than torch's."""

import numpy as np
import torch
from torch import Tensor, nn

from ..._utils import LANES, Array, kernel, simd
from ._products import as_matrix, packs_weights


class LayerNorm(nn.LayerNorm):
    """``nn.LayerNorm``, over the last axis."""

    def forward(self, x: Tensor) -> Tensor:
        if not packs_weights(x):
            return super().forward(x)
        rows = as_matrix(x)
        weight, bias = self.weight.detach().numpy(), self.bias.detach().numpy()
        normalize(rows, weight, bias, self.eps, output := np.empty_like(rows))
        return torch.from_numpy(output.reshape(x.shape))


@kernel
def normalize(
    x: Array, weight: Array, bias: Array, epsilon: float, output: Array
) -> None:
    """Write each row's layer norm."""
    width = x.shape[1]
    share, lanes = np.float32(1 / width), range(0, width, LANES)
    for at in range(0, x.size, width):
        total = squares = simd.splat(0)
        for k in lanes:
            total = total + simd.load_first(x, at + k, width - k)
        mean = simd.splat(simd.total(total) * share)
        for k in lanes:
            y = simd.load_first(x, at + k, width - k) - mean
            simd.store_first(output, at + k, y, width - k)
            y = simd.load_first(output, at + k, width - k)  # zero past the row's end
            squares = simd.fma(y, y, squares)
        variance = simd.total(squares) * share + np.float32(epsilon)
        scale = simd.splat(np.float32(1) / np.sqrt(variance))
        for k in lanes:
            y = simd.load_first(output, at + k, width - k) * scale
            gain, offset = (
                simd.load_first(weight, k, width - k),
                simd.load_first(bias, k, width - k),
            )
            simd.store_first(output, at + k, simd.fma(y, gain, offset), width - k)
