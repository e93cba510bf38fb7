"""Standard ONNX operators for those of `layers._symbolic`, and for a few of torch's own."""

import math
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any

import numpy as np
import torch
from onnxscript import BOOL, FLOAT, INT64, graph, ir, opset18, script

from . import layers  # noqa: F401  (it declares the operators)

#: Its annotations know nothing of the Python numbers and lists that it takes.
op: Any = opset18
#: Tensors of any shape.
_Floats: Any = FLOAT[...]  # type: ignore[misc]
_Integers: Any = INT64[...]  # type: ignore[misc]


def _max_filters(
    terms: _Floats, rows: _Integers, sizes: Sequence[int], n_filters: int
) -> _Floats:
    """onnxruntime sums fastest by a product, and maximises fastest over a middle axis of three."""
    terms, best = op.Reshape(terms, [-1, n_filters]), []
    for size, stop in zip(sizes, accumulate(sizes), strict=True):
        x = op.Gather(terms, op.Slice(rows, [stop - size], [stop], [1]))
        if size > 1:
            ones = op.Constant(value=ir.tensor(np.ones((1, size), np.float32)))
            x = op.MatMul(ones, op.Reshape(x, [0, 0, -1]))
        best.append(op.ReduceMax(op.Reshape(x, [0, -1, n_filters]), [1], keepdims=0))
    return op.Concat(*best, axis=1)


def _gelu(x: _Floats, approximate: str = "none") -> _Floats:
    """In the order that onnxruntime fuses into one operator."""
    if approximate == "tanh":
        cubic = op.Add(x, op.Mul(op.Pow(x, 3.0), 0.044715))
        curve = op.Tanh(op.Mul(cubic, (2 / math.pi) ** 0.5))
    else:
        curve = op.Erf(op.Div(x, 2**0.5))
    return op.Mul(op.Mul(x, op.Add(curve, 1.0)), 0.5)


def _subtract_from(x: _Floats, other: float, alpha: float = 1) -> _Floats:
    """``other - x``, on which torch's own translation fails if it must change x's type."""
    if not x.dtype.is_floating_point() and isinstance(other * alpha, float):
        x = op.Cast(x, to=ir.DataType.FLOAT)
    return op.Sub(op.CastLike(other, x), x if alpha == 1 else op.Mul(x, alpha))


@script(default_opset=op)
def _pool_runs(
    x: _Floats, sizes: _Integers, owners: _Integers, floor: FLOAT, is_max: BOOL
) -> _Floats:
    """The maximum or the sum of each run of rows. An empty run gets the `floor`.

    onnxruntime reduces padded runs some twenty times faster than it scatters, so only runs of
    very uneven sizes are scattered. Its faster ScatterND loses updates if it has several threads.
    """
    longest = op.ReduceMax(sizes, keepdims=0)
    if longest * op.Size(sizes) < 8 * op.Size(owners):
        steps, column = op.Range(0, longest, 1), op.Unsqueeze(sizes, [1])
        rows = op.Where(steps < column, op.CumSum(column, 0, exclusive=1) + steps, -1)
        padded = op.Gather(op.Pad(x, [0, 0, 1, 0], floor), rows)
        if is_max:
            pooled = op.ReduceMax(padded, [1], keepdims=0)
        else:
            pooled = op.ReduceSum(padded, [1], keepdims=0)
    else:
        shape = op.Concat(op.Shape(sizes), op.Shape(x, start=1), axis=0)
        start = op.Expand(floor, shape)
        cells = op.Expand(op.Unsqueeze(owners, [1]), op.Shape(x))
        if is_max:
            pooled = op.ScatterElements(start, cells, x, reduction="max")
        else:
            pooled = op.ScatterElements(start, cells, x, reduction="add")
    return pooled


def _pool(x: _Floats, sizes: _Integers, owners: _Integers, is_max: bool) -> _Floats:
    floor = op.Constant(value_float=-3e38 if is_max else 0.0)
    return _pool_runs(x, sizes, owners, floor, op.Constant(value=ir.tensor(is_max)))


@script(default_opset=op)
def _scan_forward(kept: _Floats, added: _Floats) -> tuple[_Floats, _Floats]:
    """The last cell and all cells, along the first axis."""

    @graph()
    def step(before: _Floats, share: _Floats, new: _Floats) -> tuple[_Floats, _Floats]:
        after = share * before + new
        return after, op.Identity(after)

    zeros = op.ConstantOfShape(op.Shape(added, start=1))
    last, cells = op.Scan(zeros, kept, added, body=step, num_scan_inputs=2)
    return last, cells


def _scan(kept: _Floats, added: _Floats, backward: bool) -> _Floats:
    def reverse(x: _Floats) -> _Floats:
        return op.Slice(x, [-1], [-(2**63)], [0], [-1]) if backward else x

    steps = (reverse(op.Transpose(x, perm=[1, 0, 2])) for x in (kept, added))
    return op.Transpose(reverse(_scan_forward(*steps)[1]), perm=[1, 0, 2])


#: For ``custom_translation_table``.
TRANSLATIONS: dict[Any, Callable[..., Any]] = {
    torch.ops.aten.gelu.default: _gelu,
    torch.ops.aten.rsub.Scalar: _subtract_from,
    torch.ops.skseq.max_filters.default: _max_filters,
    torch.ops.skseq.pool.default: _pool,
    torch.ops.skseq.scan.default: _scan,
}
