"""A gated convolution for prediction on a CPU, a few positions at a time within the cache."""

import numpy as np
import torch
from torch import Tensor, nn

from ..._utils import LANES, Array, kernel, simd
from ..packed import multiply, new_tile, sigmoid
from ._prediction import share_range
from ._products import packed_linear

_ROWS = 96


def add_gated(x: Tensor, inputs: Tensor, neighbours: Array, gate: nn.Linear) -> Tensor:
    """``x + glu(gate(inputs[neighbours]))``, where a neighbour past the last row is zero."""
    panels, columns, n_outputs = packed_linear(gate)
    output = torch.empty_like(x)

    def run(first: int, stop: int) -> None:
        windows = np.empty((_ROWS, gate.in_features), np.float32)
        products, own = np.empty((_ROWS, n_outputs), np.float32), slice(first, stop)
        _add_gated(
            inputs.numpy(), x.numpy()[own], neighbours[own], output.numpy()[own],
            panels, columns, windows, products, new_tile(),
        )  # fmt: skip

    share_range(run, len(x), work=len(x) * panels.size)
    return output


@kernel
def _add_gated(
    inputs: Array, x: Array, neighbours: Array, output: Array, panels: Array, columns: Array,
    windows: Array, products: Array, tile: Array,
) -> None:  # fmt: skip
    size, width = neighbours.shape[1], x.shape[1]
    for first in range(0, len(x), _ROWS):
        n_rows = min(_ROWS, len(x) - first)
        for i in range(n_rows):
            for tap in range(size):
                row = neighbours[first + i, tap]
                for k in range(0, width, LANES):
                    y = simd.splat(0)
                    if row < len(inputs):
                        y = simd.load_first(inputs, row * width + k, width - k)
                    simd.store_first(
                        windows, (i * size + tap) * width + k, y, width - k
                    )
        multiply(windows[:n_rows], panels, columns, tile, products[:n_rows])
        for i in range(n_rows):
            for k in range(0, width, LANES):
                own, at, n = 2 * i * width + k, (first + i) * width + k, width - k
                gate = sigmoid(simd.load_first(products, own + width, n))
                y = simd.fma(
                    simd.load_first(products, own, n), gate, simd.load_first(x, at, n)
                )
                simd.store_first(output, at, y, n)
