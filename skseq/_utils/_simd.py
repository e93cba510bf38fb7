"""A vector of `LANES` float32 values, as a numba type.

A row of label scores is only a few vectors long. LLVM's loop vectoriser spends longer
choosing a path through such a loop than running it, so the kernels use explicit vectors.
Vectors support ``+``, ``-``, ``*`` and ``/``. Indices count floats from the start of a
C-contiguous array of any shape.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from ._arrays import LANES

_FLOAT, _INT32 = ir.FloatType(), ir.IntType(32)
_FLOATS = ir.VectorType(_FLOAT, LANES)
_INTEGERS = ir.VectorType(_INT32, LANES)

#: For annotations: vectors exist only inside kernels.
Vector = Any

#: `exp` gives exactly zero below this, just above the slow subnormal numbers.
EXP_FLOOR = -83.0


class _VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__(name=f"skseq.float32x{LANES}")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


_vector = _VectorType()
#: Untyped, since a caller does not pass the first argument, numba's typing context.
intrinsic: Any = extending.intrinsic


def element(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """The address of an intrinsic's first argument, an array, at the index that follows it."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.gep(array.data, [arguments[1]])


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    pointer = element(context, builder, signature, arguments)
    return builder.bitcast(pointer, _FLOATS.as_pointer())


def call(builder: Any, name: str, return_type: Any, *arguments: Any) -> Any:
    """Call one of LLVM's intrinsic functions."""
    signature = ir.FunctionType(return_type, [value.type for value in arguments])
    function = cgutils.get_or_insert_function(builder.module, signature, name)
    return builder.call(function, arguments)


def _holds_vectors(array: Any) -> bool:
    return array.dtype == types.float32 and array.layout == "C"


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """The vector that starts at `index`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return (_vector(array, types.int64), emit) if _holds_vectors(array) else None


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write a vector at `index`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments)
        builder.store(arguments[2], address, align=4)

    signature = types.void(array, types.int64, vector)
    return (signature, emit) if _holds_vectors(array) else None


def _if_whole(builder: Any, count: Any) -> Any:
    """A branch past the masked instructions, which are slow on some CPUs."""
    return builder.if_else(builder.icmp_signed(">=", count, count.type(LANES)), True)


def _first_lanes(builder: Any, count: Any) -> Any:
    lanes = ir.Constant(_INTEGERS, list(range(LANES)))
    counts = builder.insert_element(lanes, builder.trunc(count, _INT32), _INT32(0))
    return builder.icmp_signed("<", lanes, _shuffle(builder, counts, [0] * LANES))


@intrinsic
def load_first(_: Any, array: Any, index: Any, count: Any) -> Any:
    """`count` numbers from `index`, and zeros in any lanes after them."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address, count = _address(context, builder, signature, arguments), arguments[2]
        result = cgutils.alloca_once(builder, _FLOATS)
        with _if_whole(builder, count) as (whole, part):
            with whole:
                builder.store(builder.load(address, align=4), result)
            with part:
                name = f"llvm.masked.load.v{LANES}f32.p0"
                rest = _INT32(4), _first_lanes(builder, count), _constant(0.0)
                builder.store(call(builder, name, _FLOATS, address, *rest), result)
        return builder.load(result)

    signature = _vector(array, types.int64, types.int64)
    return (signature, emit) if _holds_vectors(array) else None


@intrinsic
def store_first(_: Any, array: Any, index: Any, vector: Any, count: Any) -> Any:
    """Write the first `count` lanes at `index`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments)
        vector, count = arguments[2:]
        with _if_whole(builder, count) as (whole, part):
            with whole:
                builder.store(vector, address, align=4)
            with part:
                name = f"llvm.masked.store.v{LANES}f32.p0"
                rest = address, _INT32(4), _first_lanes(builder, count)
                call(builder, name, ir.VoidType(), vector, *rest)

    signature = types.void(array, types.int64, vector, types.int64)
    return (signature, emit) if _holds_vectors(array) else None


def emit_prefetch(builder: Any, address: Any, locality: int = 3) -> None:
    """A `locality` of 3 is the first-level cache, and 2 the second."""
    pointer = builder.bitcast(address, cgutils.voidptr_t)
    # LLVM's hints for: a read, the locality, the data cache.
    hints = map(_INT32, (0, locality, 1))
    call(builder, "llvm.prefetch.p0", ir.VoidType(), pointer, *hints)


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start fetching the vector at `index` into the cache."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        emit_prefetch(builder, _address(context, builder, signature, arguments))

    return types.void(array, types.int64), emit


def _shuffle(builder: Any, vector: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(_INTEGERS, lanes))


def _constant(value: float) -> Any:
    return ir.Constant(_FLOATS, [value] * LANES)


def _splat(builder: Any, value: Any) -> Any:
    first = builder.insert_element(_constant(0.0), value, _INT32(0))
    return _shuffle(builder, first, [0] * LANES)


@intrinsic
def spread(_: Any, array: Any, index: Any) -> Any:
    """The number at `index`, in every lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments)
        pointer = builder.bitcast(address, _FLOAT.as_pointer())
        return _splat(builder, builder.load(pointer))

    return (_vector(array, types.int64), emit) if _holds_vectors(array) else None


def _fma(builder: Any, a: Any, b: Any, c: Any) -> Any:
    return call(builder, f"llvm.fmuladd.v{LANES}f32", _FLOATS, a, b, c)


def _maximum(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _reduce(builder: Any, vector: Any, combine: Callable[..., Any]) -> Any:
    for level in reversed(range(LANES.bit_length() - 1)):
        partners = _shuffle(builder, vector, [i ^ (1 << level) for i in range(LANES)])
        vector = combine(builder, vector, partners)
    return builder.extract_element(vector, _INT32(0))


def _exp(builder: Any, x: Any) -> Any:
    # exp(x) = 2**n * exp(r), with n = round(x / ln 2) and r = x - n ln 2. Adding
    # 1.5 * 2**23 rounds, and leaves n in the low bits. ln 2 comes in two parts, the
    # first short enough for its product with n to be exact.
    in_range = builder.fcmp_ordered(">", x, _constant(EXP_FLOOR))
    x = builder.select(in_range, x, _constant(0.0))
    rounder, ln2_head = _constant(1.5 * 2**23), 355 / 512
    rounded = _fma(builder, x, _constant(1 / math.log(2)), rounder)
    n = builder.fsub(rounded, rounder)
    r = _fma(builder, n, _constant(-ln2_head), x)
    r = _fma(builder, n, _constant(ln2_head - math.log(2)), r)
    series = _constant(1 / math.factorial(7))
    for power in reversed(range(7)):
        series = _fma(builder, series, r, _constant(1 / math.factorial(power)))
    shift = ir.Constant(_INTEGERS, [23] * LANES)
    exponent = builder.shl(builder.bitcast(rounded, _INTEGERS), shift)
    bits = builder.add(builder.bitcast(series, _INTEGERS), exponent)
    return builder.select(in_range, builder.bitcast(bits, _FLOATS), _constant(0.0))


def _lower(signature: Any, build: Callable[..., Any]) -> Any:
    return signature, lambda _, builder, __, arguments: build(builder, *arguments)


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """One number in every lane."""
    return _lower(_vector(types.float32), _splat)


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """``a * b + c``."""
    return _lower(_vector(_vector, _vector, _vector), _fma)


@intrinsic
def maximum(_: Any, a: Any, b: Any) -> Any:
    """The larger value in each lane."""
    return _lower(_vector(_vector, _vector), _maximum)


@intrinsic
def where_greater(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where ``a > b``."""

    def build(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", a, b), then, otherwise)

    return _lower(_vector(*[_vector] * 4), build)


@intrinsic
def exp(_: Any, x: Any) -> Any:
    """The exponential of values that are at most zero."""
    return _lower(_vector(_vector), _exp)


@intrinsic
def total(_: Any, x: Any) -> Any:
    """The sum of the lanes."""
    return _lower(types.float32(_vector), lambda b, v: _reduce(b, v, ir.IRBuilder.fadd))


@intrinsic
def largest(_: Any, x: Any) -> Any:
    """The largest lane."""
    return _lower(types.float32(_vector), lambda b, v: _reduce(b, v, _maximum))


@intrinsic
def find(_: Any, x: Any, value: Any) -> Any:
    """The first lane that holds `value`, or `LANES`."""

    def build(builder: Any, vector: Any, number: Any) -> Any:
        equal = builder.fcmp_ordered("==", vector, _splat(builder, number))
        lane = builder.cttz(builder.bitcast(equal, ir.IntType(LANES)), ir.IntType(1)(0))
        return builder.zext(lane, ir.IntType(64))

    return _lower(types.int64(_vector, types.float32), build)


def _define_operator(function: Callable[..., Any], build: Callable[..., Any]) -> None:
    type_callable(function)(
        lambda _: lambda a, b: _vector if a == b == _vector else None
    )
    lower_builtin(function, _vector, _vector)(_lower(None, build)[1])


_define_operator(operator.add, ir.IRBuilder.fadd)
_define_operator(operator.sub, ir.IRBuilder.fsub)
_define_operator(operator.mul, ir.IRBuilder.fmul)
_define_operator(operator.truediv, ir.IRBuilder.fdiv)
