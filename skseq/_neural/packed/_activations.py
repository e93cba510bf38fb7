"""Activation functions of a vector, for kernels."""

from ..._utils import inline_kernel, simd

#: A polynomial for the logarithm of the normal distribution's tail from 0 to 6, highest power
#: first. With it, GELU is within 1e-7.
_LOG_TAIL = (
    2.01298595e-05, -0.000507600063, 0.00551311828, -0.0368789314, -0.318109409, -0.797912865,
    -0.693146555,
)  # fmt: skip


@inline_kernel
def sigmoid(x: simd.Vector) -> simd.Vector:
    zero, one = simd.splat(0), simd.splat(1)
    small = simd.exp(zero - simd.maximum(x, zero - x))
    return simd.where_greater(x, zero, one, small) / (one + small)


@inline_kernel
def tanh(x: simd.Vector) -> simd.Vector:
    return simd.fma(sigmoid(x + x), simd.splat(2), simd.splat(-1))


@inline_kernel
def _clipped_size(x: simd.Vector) -> simd.Vector:
    size, limit = simd.maximum(x, simd.splat(0) - x), simd.splat(6)
    return simd.where_greater(limit, size, size, limit)


@inline_kernel
def log_tail(x: simd.Vector) -> simd.Vector:
    size, total = _clipped_size(x), simd.splat(_LOG_TAIL[0])
    for coefficient in _LOG_TAIL[1:]:
        total = simd.fma(total, size, simd.splat(coefficient))
    return total


@inline_kernel
def gelu(x: simd.Vector, logarithm: simd.Vector) -> simd.Vector:
    """Given `log_tail`, from a loop of its own: a CPU overlaps only short chains of steps."""
    return simd.maximum(simd.splat(0), x) - _clipped_size(x) * simd.exp(logarithm)
