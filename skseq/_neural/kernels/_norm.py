"""Layer normalisation. For prediction on a CPU, torch's takes three times as long."""

import numpy as np
import torch
from torch import Tensor, nn

from ..._utils import LANES, Array, kernel, simd
from ._products import packs_weights


def layer_norm(x: Tensor, layer: nn.LayerNorm) -> Tensor:
    """``layer(x)``, over the last axis."""
    if not packs_weights(x):
        return nn.LayerNorm.forward(layer, x)
    rows = np.ascontiguousarray(x.numpy()).reshape(-1, x.shape[-1])
    output, parameters = np.empty_like(rows), (layer.weight, layer.bias)
    _normalize(rows, *(p.detach().numpy() for p in parameters), layer.eps, output)
    return torch.from_numpy(output.reshape(x.shape))


class LayerNorm(nn.LayerNorm):
    """``nn.LayerNorm``, through `layer_norm`."""

    def forward(self, x: Tensor) -> Tensor:
        return layer_norm(x, self)


@kernel
def _normalize(
    x: Array, weight: Array, bias: Array, epsilon: float, output: Array
) -> None:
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
