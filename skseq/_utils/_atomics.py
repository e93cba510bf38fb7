"""Counters that threads share within kernels.

What a thread wrote before it added to one is visible to any thread that then reads the new value.
"""

from typing import Any

from numba import types

from ._simd import element, intrinsic


@intrinsic
def atomic_add(_: Any, counters: Any, index: Any, amount: Any) -> Any:
    """Add to an int64, and return what it was before."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = element(context, builder, signature, arguments)
        return builder.atomic_rmw("add", address, arguments[2], "acq_rel")

    return types.int64(counters, types.int64, types.int64), emit


@intrinsic
def atomic_load(_: Any, counters: Any, index: Any) -> Any:
    """The present value of an int64."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = element(context, builder, signature, arguments)
        return builder.load_atomic(address, "acquire", 8)

    return types.int64(counters, types.int64), emit
