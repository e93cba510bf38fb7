"""Standard values of Python, NumPy and SciPy, each as a few typed parts.

The parts' types are checked before any library sees them: a library trusts whatever poses as an
array, and may call it or read past its end.
"""

import math
import re
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path, PurePath
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from msgspec import Meta
from scipy import sparse

from ..._utils import Array, are_indices, are_offsets
from ._types import Count, array, satisfying

#: The limit on the product of an empty array's other axes.
_MAX_EMPTY_EXTENT = 2**24
#: The flags that affect what a pattern matches. ``re.DEBUG`` would print as a file loads.
_PATTERN_FLAGS = int(re.A | re.I | re.M | re.S | re.U | re.X)


class Builtin(NamedTuple):
    """How to recognise one type of value, split it into parts, and rebuild it."""

    matches: Callable[[Any], bool]
    split: Callable[[Any], list[Any]]
    types: list[Any]
    build: Callable[..., Any]
    #: The bytes that a value takes beyond its parts, if significant.
    overhead: int = 0


def _is(*classes: type) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, classes)


def _exactly(cls: type) -> Any:
    return satisfying(cls.__name__, lambda value: type(value) is cls)


def check_shape(shape: tuple[int, ...], size: int) -> None:
    """Require a shape that holds `size` items."""
    extent = math.prod(filter(None, shape))
    is_sane = min(shape, default=0) >= 0 and extent <= max(size, _MAX_EMPTY_EXTENT)
    if not is_sane or math.prod(shape) != size:
        raise ValueError(f"an array of {size} items claims the shape {shape}")


def _build_objects(shape: tuple[int, ...], items: list[Any]) -> Array:
    check_shape(shape, len(items))
    return np.fromiter(items, object, len(items)).reshape(shape)


def _build_masked(data: Array, mask: Array) -> Any:
    if mask.dtype != bool or mask.shape != data.shape or data.dtype.kind == "V":
        raise ValueError("a mask does not fit its array")
    return np.ma.MaskedArray(data, mask)


def _split_sparse(matrix: Any) -> list[Any]:
    layout = "csc" if matrix.format == "csc" else "csr"
    family = "matrix" if sparse.isspmatrix(matrix) else "array"
    matrix = matrix.asformat(layout)
    used = slice(matrix.nnz)
    arrays = matrix.data[used], matrix.indices[used], matrix.indptr
    return [f"{layout}_{family}", matrix.shape, *arrays]


def _build_sparse(
    name: str, shape: tuple[int, int], data: Array, indices: Array, starts: Array
) -> Any:
    n_runs, length = shape if name.startswith("csr") else shape[::-1]
    if not (
        data.ndim == indices.ndim == starts.ndim == 1
        and indices.dtype.kind == starts.dtype.kind == "i"
        and data.dtype.kind in "biufc"
        and len(starts) == n_runs + 1
        and are_offsets(starts, len(data))
        and are_indices(indices, length)
    ):
        raise ValueError("the arrays of a sparse matrix do not fit together")
    return getattr(sparse, name)((data, indices, starts), shape)


def _split_random_state(generator: np.random.RandomState) -> list[Any]:
    return list(generator.get_state()[1:])


def _build_random_state(
    key: Array, position: int, has_gauss: int, gauss: float
) -> np.random.RandomState:
    generator = np.random.RandomState(0)
    if len(key) != 624:
        raise ValueError("a random state's key is not of its length")
    generator.set_state(("MT19937", key, position, has_gauss, gauss))
    return generator


def _split_generator(generator: np.random.Generator) -> list[Any]:
    state = generator.bit_generator.state
    if state["bit_generator"] != "PCG64":
        raise TypeError("only NumPy's default generator, PCG64, can be stored")
    counter = state["state"]
    return [counter["state"], counter["inc"], state["has_uint32"], state["uinteger"]]


def _build_generator(state: int, inc: int, has_uint32: int, uinteger: int) -> Any:
    bits = np.random.PCG64(0)
    bits.state = {
        "bit_generator": "PCG64",
        "state": {"state": state, "inc": inc},
        "has_uint32": has_uint32,
        "uinteger": uinteger,
    }
    return np.random.Generator(bits)


def _is_distribution(value: Any) -> bool:
    name = type(value).__name__
    return name.startswith("rv_") and name.endswith("_frozen")


def _build_distribution(name: str, args: list[Any], keywords: dict[str, Any]) -> Any:
    from scipy import stats

    family = vars(stats).get(name)
    if not isinstance(family, stats.rv_continuous | stats.rv_discrete):
        raise ValueError(f"scipy.stats has no distribution {name!r}")
    return family(*args, **keywords)


def _build_pattern(source: str, flags: int) -> re.Pattern[str]:
    if flags & ~_PATTERN_FLAGS:
        raise ValueError("a pattern has unknown flags")
    return re.compile(source, flags)


_ARRAY, _LIST, _DICT = _exactly(np.ndarray), _exactly(list), _exactly(dict)
_CALLABLE = satisfying("function", callable)
_NUMBERS = Literal[
    "bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64",
    "float16", "float32", "float64", "str",
]  # fmt: skip

#: The first that matches is used.
BUILTINS = {
    "masked": Builtin(
        _is(np.ma.MaskedArray),
        lambda masked: [np.asarray(masked.data), np.ma.getmaskarray(masked)],
        [_ARRAY, _ARRAY],
        _build_masked,
    ),
    "objects": Builtin(
        lambda value: isinstance(value, np.ndarray) and value.dtype.kind in "OT",
        lambda objects: [objects.shape, list(objects.flat)],
        [tuple[Count, ...], _LIST],
        _build_objects,
    ),
    # A vocabulary may hold a million of these, so each gets no member of its own.
    "number": Builtin(
        lambda value: (
            isinstance(value, np.generic) and value.dtype.char in "?bhilqBHILQefdU"
        ),
        lambda x: ["str" if isinstance(x, str) else x.dtype.name, x.item()],
        [_NUMBERS, bool | int | float | str],
        lambda name, value: np.dtype(name).type(value),
    ),
    "scalar": Builtin(
        _is(np.generic),
        lambda scalar: [np.asarray(scalar)],
        [_ARRAY],
        lambda holder: holder.reshape(())[()],
    ),
    "dtype": Builtin(
        _is(np.dtype),
        lambda dtype: [np.empty(0, dtype)],
        [_ARRAY],
        lambda holder: holder.dtype,
    ),
    "bytes": Builtin(
        _is(bytes, bytearray),
        lambda data: [np.frombuffer(data, np.uint8), isinstance(data, bytearray)],
        [array("uint8"), bool],
        lambda data, is_mutable: (bytearray if is_mutable else bytes)(data.data),
    ),
    "sparse": Builtin(
        sparse.issparse,
        _split_sparse,
        [
            Literal["csr_array", "csr_matrix", "csc_array", "csc_matrix"],
            tuple[Count, Count],
            *[_ARRAY] * 3,
        ],
        _build_sparse,
    ),
    "path": Builtin(_is(PurePath), lambda path: [str(path)], [str], Path),
    "pattern": Builtin(
        lambda value: isinstance(value, re.Pattern) and isinstance(value.pattern, str),
        lambda pattern: [pattern.pattern, pattern.flags & _PATTERN_FLAGS],
        [str, int],
        _build_pattern,
    ),
    "slice": Builtin(
        _is(slice),
        lambda bounds: [bounds.start, bounds.stop, bounds.step],
        [int | str | None] * 3,
        slice,
    ),
    "defaultdict": Builtin(
        _is(defaultdict),
        lambda mapping: [mapping.default_factory, dict(mapping)],
        [_CALLABLE | None, _DICT],
        defaultdict,
    ),
    "partial": Builtin(
        _is(partial),
        lambda call: [call.func, list(call.args), call.keywords],
        [_CALLABLE, _LIST, _DICT],
        lambda function, args, keywords: partial(function, *args, **keywords),
    ),
    "random state": Builtin(
        _is(np.random.RandomState),
        _split_random_state,
        [array("uint32"), Annotated[int, Meta(ge=0, le=624)], int, float],
        _build_random_state,
    ),
    "generator": Builtin(
        _is(np.random.Generator), _split_generator, [int] * 4, _build_generator, 2**10
    ),
    "distribution": Builtin(
        _is_distribution,
        lambda frozen: [frozen.dist.name, frozen.args, frozen.kwds],
        [str, list[int | float], dict[str, int | float]],
        _build_distribution,
        2**16,
    ),
}
