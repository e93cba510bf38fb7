"""A linear layer in float32 or in 8 bits, with a residual and an activation in the same pass.

A row's result is the same to the last bit whatever other rows there are. In 8 bits that is what
keeps a text's answer independent of its batch: the least difference could round another way.
"""

from typing import NamedTuple

import numpy as np

from ..._utils import LANES, Array, aligned_empty, inline_kernel, kernel, simd
from ._activations import gelu, log_tail, tanh
from ._tiles import (
    COLUMNS,
    FLOAT_ROWS,
    INTEGER_ROWS,
    INTEGER_STEP,
    SUMS_WIDTH,
    multiply_tile,
)

#: The words of a row that are multiplied in one go, and those of the weights that stay in the
#: second-level cache meanwhile.
_DEPTH, _BLOCK = 768, 40_960
IDENTITY, GELU, TANH = range(3)
_NONE = np.empty((0, 0), np.float32)


class PackedLinear(NamedTuple):
    """A linear layer, as `multiply` reads it."""

    #: Of shape (n_panels, n_words, COLUMNS).
    panels: Array
    #: Three rows: each column's bias and, in 8 bits, its step and the sum of its weights.
    columns: Array
    n_outputs: int

    @classmethod
    def of(
        cls, weight: Array, bias: Array | float, in_8_bits: bool = False
    ) -> "PackedLinear":
        """`weight` is of shape (n_outputs, n_inputs)."""
        n_outputs, n_panels = len(weight), -(-len(weight) // COLUMNS)
        columns = np.zeros((3, n_panels * COLUMNS), np.float32)
        columns[0, :n_outputs] = bias
        if in_8_bits:
            codes = new_codes(*weight.shape).view(np.int8)
            _quantize_weights(np.ascontiguousarray(weight), codes, *columns[1:])
            weight = codes.view(np.int32)
        if n_spare := n_panels * COLUMNS - n_outputs:
            weight = np.pad(weight, ((0, n_spare), (0, 0)))
        panels = aligned_empty(n_panels, weight.shape[1], COLUMNS).view(weight.dtype)
        panels[:] = weight.reshape(n_panels, COLUMNS, -1).swapaxes(1, 2)
        return cls(panels, columns, n_outputs)

    def write(
        self, out: Array, x: Array, residual: Array | None, activation: int, first: int, stop: int
    ) -> None:  # fmt: skip
        """`write_panels` in float32, for contiguous matrices."""
        residual = _NONE if residual is None else residual
        write_panels(
            x, _NONE, self.panels, self.columns, residual, activation, first, stop, new_tile(), out
        )  # fmt: skip


def new_tile(in_8_bits: bool = False) -> Array:
    """The scratch space that `multiply` takes."""
    return np.empty((INTEGER_ROWS if in_8_bits else FLOAT_ROWS, SUMS_WIDTH), np.float32)


def new_codes(n_rows: int, width: int) -> Array:
    """Room for a matrix in 8 bits. The products read it as int32."""
    return np.zeros((n_rows, width + -width % (4 * INTEGER_STEP)), np.uint8)


@kernel
def _quantize_weights(weight: Array, codes: Array, steps: Array, totals: Array) -> None:
    """A step for each output, so coarse that no 16-bit sum of `multiply_tile` overflows.

    Such a sum takes two neighbouring weights and the two that are four further on. Times 255,
    it fits if neither their positive nor their negative codes total over 128.
    """
    for i in range(len(weight)):
        row, largest = weight[i], np.float32(1e-30)
        for start in range(0, len(row), 8):
            for first in (start, start + 2):
                size = signed = np.float32(0)
                for k in (first, first + 1, first + 4, first + 5):
                    value = row[k] if k < len(row) else np.float32(0)
                    size, signed = size + abs(value), signed + value
                largest = max(largest, size + abs(signed))
        step, total = largest / np.float32(2 * 126), 0  # rounding may add 2
        for k in range(len(row)):
            codes[i, k] = np.int8(np.rint(row[k] / step))
            total += codes[i, k]
        steps[i], totals[i] = step, step * total


@kernel
def quantize_rows(x: Array, codes: Array, grids: Array) -> None:
    """256 even steps from each row's least number to its greatest, or to zero.

    `grids` gets each row's step and its lowest value.
    """
    width, zero = x.shape[1], simd.splat(0)
    for i in range(len(x)):
        above = below = zero
        for k in range(0, width, LANES):
            values = simd.load_first(x, i * width + k, width - k)
            above, below = (
                simd.maximum(above, values),
                simd.maximum(below, zero - values),
            )
        low = -simd.largest(below)
        step = max(simd.largest(above) - low, np.float32(1e-30)) / np.float32(255)
        grids[i, 0], grids[i, 1], scale = step, low, np.float32(1) / step
        row, own = x[i], codes[i]
        for k in range(width):
            own[k] = np.int32((row[k] - low) * scale + np.float32(0.5))


@inline_kernel
def _finish_row(
    sums: Array, own: int, grids: Array, columns: Array, residual: Array, is_first: bool,
    row: int, first: int, stop: int, activation: int, out: Array,
) -> None:  # fmt: skip
    """Add sums to the bias and the residual or, unless it `is_first`, to the earlier ones."""
    own, at, stride = own * SUMS_WIDTH - first, row * out.shape[1], columns.shape[1]
    if len(grids):
        step, low = simd.spread(grids, 2 * row), simd.spread(grids, 2 * row + 1)
        low = low if is_first else simd.splat(0)
        for j in range(first, stop, LANES):
            y = simd.load(sums, own + j) * step * simd.load(columns, stride + j)
            simd.store(
                sums, own + j, simd.fma(low, simd.load(columns, 2 * stride + j), y)
            )
    if is_first and len(residual):
        for j in range(first, stop, LANES):
            y = simd.load(sums, own + j) + simd.load_first(residual, at + j, stop - j)
            simd.store(sums, own + j, y)
    addend, start = (columns, 0) if is_first else (out, at)
    for j in range(first, stop, LANES):
        y = simd.load(sums, own + j) + simd.load_first(addend, start + j, stop - j)
        simd.store_first(out, at + j, y, stop - j)
    if activation == TANH:
        for j in range(first, stop, LANES):
            y = tanh(simd.load_first(out, at + j, stop - j))
            simd.store_first(out, at + j, y, stop - j)
    elif activation == GELU:
        for j in range(first, stop, LANES):
            simd.store(sums, own + j, log_tail(simd.load_first(out, at + j, stop - j)))
        for j in range(first, stop, LANES):
            y = gelu(simd.load_first(out, at + j, stop - j), simd.load(sums, own + j))
            simd.store_first(out, at + j, y, stop - j)


@kernel
def write_panels(
    x: Array, grids: Array, panels: Array, columns: Array, residual: Array, activation: int,
    first_panel: int, stop_panel: int, sums: Array, out: Array,
) -> None:  # fmt: skip
    """Write some panels of a layer's output plus any residual, through an activation.

    `grids` has rows only in 8 bits. All of `x` passes some weights while the next are fetched.
    """
    n_words, n_tiles, width = panels.shape[1], -(-len(out) // len(sums)), out.shape[1]
    ahead_step = -(-COLUMNS // max(n_tiles, 1))
    for word in range(0, n_words, _DEPTH):
        depth = min(_DEPTH, n_words - word)
        last_step = activation if word + depth == n_words else IDENTITY
        n_panels = min(max(_BLOCK // depth, COLUMNS), SUMS_WIDTH) // COLUMNS
        for block in range(first_panel, stop_panel, n_panels):
            first, stop = block * COLUMNS, min(block + n_panels, stop_panel) * COLUMNS
            for tile in range(n_tiles):
                row = tile * len(sums)
                rows = range(row, min(row + len(sums), len(out)))
                lead = (n_panels * n_words + tile * depth // n_tiles) * COLUMNS
                for column in range(first, stop, COLUMNS):
                    for i in rows:
                        simd.prefetch(out, i * width + column)
                    start = column * n_words + word * COLUMNS
                    multiply_tile(
                        x, row, word, depth, panels, start, start + lead, ahead_step,
                        sums, column - first,
                    )  # fmt: skip
                for i in rows:
                    _finish_row(
                        sums, i - row, grids, columns, residual, word == 0,
                        i, first, min(stop, width), last_step, out,
                    )  # fmt: skip


@kernel
def multiply(x: Array, panels: Array, columns: Array, sums: Array, out: Array) -> None:
    """Write the output of a float32 `PackedLinear`, from within a kernel."""
    write_panels(
        x, out[:0], panels, columns, out[:0], IDENTITY, 0, len(panels), sums, out
    )
