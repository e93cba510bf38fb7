"""A linear layer for few rows at a time.

NumPy's product would start BLAS's own threads beside those that run the blocks of texts.
"""

import numpy as np

from ..._utils import (
    LANES,
    Array,
    aligned_empty,
    inline_kernel,
    kernel,
    padded_width,
    simd,
)

#: The rows that share a panel of weights while it is in the cache.
_ROWS = 32


class Dense:
    """``x @ weight.T + bias``, padded with zeros to whole vectors.

    The zeros at the end of a row of `x` cost nothing.
    """

    def __init__(self, weight: Array, bias: Array) -> None:
        self.n_outputs, n_inputs = weight.shape
        self.width = padded_width(self.n_outputs)
        padded = np.zeros((self.width, n_inputs + 1), np.float32)
        padded[: self.n_outputs] = np.column_stack([weight, bias])
        # For each vector of outputs: the weights of each input, then the biases.
        self._panels = aligned_empty(self.width // LANES, n_inputs + 1, LANES)
        self._panels[:] = padded.reshape(-1, LANES, n_inputs + 1).transpose(0, 2, 1)

    def __call__(self, x: Array, out: Array | None = None) -> Array:
        """`x` is contiguous float32. Any columns after the inputs are ignored."""
        if out is None:
            out = np.empty((len(x), self.width), np.float32)
        _multiply(x, self._panels, np.empty(_ROWS, np.int64), out)
        return out


@kernel
def _multiply(x: Array, panels: Array, lengths: Array, out: Array) -> None:
    n_inputs = panels.shape[1] - 1
    for first in range(0, len(x), _ROWS):
        stop = min(first + _ROWS, len(x))
        for row in range(first, stop):
            length = n_inputs
            while length and x[row, length - 1] == 0:
                length -= 1
            lengths[row - first] = length
        for panel in range(len(panels)):
            weights = panels[panel]
            for row in range(first, stop):
                inputs, length = x[row], lengths[row - first]
                simd.prefetch(out[row], (panel + 2) * LANES)
                # Four sums, so that no product waits for the one before.
                a = simd.load(weights, n_inputs * LANES)
                b = c = d = simd.splat(0)
                for quad in range(length >> 2):
                    i = 4 * quad
                    a = _add_product(inputs, weights, i, a)
                    b = _add_product(inputs, weights, i + 1, b)
                    c = _add_product(inputs, weights, i + 2, c)
                    d = _add_product(inputs, weights, i + 3, d)
                for i in range(length & ~3, length):
                    a = _add_product(inputs, weights, i, a)
                simd.store(out[row], panel * LANES, (a + b) + (c + d))


@inline_kernel
def _add_product(
    inputs: Array, weights: Array, i: int, total: simd.Vector
) -> simd.Vector:
    return simd.fma(simd.spread(inputs, i), simd.load(weights, i * LANES), total)
