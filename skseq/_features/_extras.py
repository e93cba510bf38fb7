"""Attributes from the keys of mapping tokens, with CRFsuite's meaning.

=========================  ==========================
``{"k": "v"}``             ``k:v`` = 1
``{"k": 2.5}``, or a bool  ``k`` = that number
``{"k": ["a", "b"]}``      ``k:a`` = 1 and ``k:b`` = 1
``{"k": [0.5, 2]}``        ``k:0`` = 0.5 and ``k:1`` = 2
``{"k": {...}}``           its attributes, after ``k:``
``["a", "b"]``             ``a`` = 1 and ``b`` = 1
=========================  ==========================

CRFsuite itself has no vectors of numbers.

Visiting each key from Python takes longer than all the rest of tagging. So msgspec
writes the tokens as MessagePack in one call, and a kernel reads that.
"""

import reprlib
from collections.abc import Mapping, Set
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from .._data import Sentences, Strings
from .._utils import Array, inline_kernel, kernel

#: Squares of larger values, summed over a corpus, could overflow float32.
MAX_VALUE = 1e15

_TEXT, _NUMBER, _MAP, _ARRAY, _VECTOR, _OTHER = range(6)
_MAX_DEPTH = 16
#: The digits of a vector's index, and a NUL.
_MAX_INDEX_SIZE = 11
_DONE, _DONE_WITH_VECTORS, _FULL = -1, -2, -3


class Extras(NamedTuple):
    """Token t has the attributes ``starts[t]:starts[t + 1]``."""

    names: Strings
    values: Array
    starts: Array


def read_extras(tokens: list[Any], sentences: Sentences) -> Extras:
    """The attributes of `tokens`, which stand for those of `sentences`."""
    packed, serializer = bytearray(), _serializer()
    try:
        serializer.encode_into(tokens, packed)
    except (TypeError, ValueError, OverflowError, RecursionError):
        serializer.encode_into([_plain(token) for token in tokens], packed)
    data = np.frombuffer(packed, np.uint8)
    starts = np.empty(len(tokens) + 1, np.int64)
    outcome, capacity = _FULL, len(data)
    # Nested keys are repeated, so names can outgrow their source.
    while outcome == _FULL:
        capacity *= 2
        names, prefix = np.empty(capacity, np.uint8), np.empty(capacity, np.uint8)
        ends = np.empty(capacity // 4 + 1, np.int64)
        values = np.empty(capacity // 4, np.float32)
        stack = np.empty((_MAX_DEPTH, 3), np.int64)
        outcome = _parse(data, prefix, stack, names, ends, values, starts)
    if outcome == _DONE_WITH_VECTORS and _has_set_of_numbers(tokens):
        outcome = next(t for t, x in enumerate(tokens) if _has_set_of_numbers([x]))
    if outcome >= 0:
        location = sentences.locate(outcome)
        raise _error_for(tokens[outcome], location) or TypeError(
            f"{location} is not made of features."
        )
    count = starts[-1]
    attributes = Strings(names[: ends[count]], ends[: count + 1])
    return Extras(attributes, values[:count], starts)


def _has_set_of_numbers(values: list[Any]) -> bool:
    """Such a set has no order, yet in MessagePack it looks like a vector."""
    types = set(map(type, values))
    sets = {cls for cls in types if issubclass(cls, Set)}
    firsts = (next(iter(value), "") for value in values if type(value) in sets)
    if sets and not all(isinstance(first, str | bytes) for first in firsts):
        return True
    mappings = {cls for cls in types if issubclass(cls, Mapping)}
    return bool(mappings) and _has_set_of_numbers(
        [item for value in values if type(value) in mappings for item in value.values()]
    )


def _plain(value: Any, depth: int = 0) -> Any:
    """The same value in types that MessagePack has; None if it is no feature."""
    if depth > _MAX_DEPTH:
        return None
    if isinstance(value, str):
        return value.encode("utf-8", "surrogatepass")
    if isinstance(value, np.ndarray) and value.ndim == 1:
        if value.dtype.kind in "biuf":
            return tuple(value.astype(float, copy=False).tolist())
        return _plain(value.tolist(), depth) if value.dtype.kind in "OTU" else None
    if isinstance(value, int):  # clipped, or float() could overflow
        return float(max(min(value, 10**300), -(10**300)))
    if isinstance(value, float | np.integer | np.floating | np.bool_):
        return float(value)
    if isinstance(value, Mapping):
        return {_plain(k, depth + 1): _plain(v, depth + 1) for k, v in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return tuple(_plain(item, depth + 1) for item in value)
    return value if isinstance(value, bytes) else None


@cache
def _serializer() -> Any:
    import msgspec

    return msgspec.msgpack.Encoder(enc_hook=_plain)


def _error_for(token: Any, location: str, depth: int = 0) -> Exception | None:
    """The error that says why the kernel refused this value."""
    if isinstance(token, Mapping) and depth < _MAX_DEPTH:
        for key, value in token.items():
            if not isinstance(key, str | bytes):
                return TypeError(
                    f"{location} has the key {key!r}; keys must be strings."
                )
            if error := _error_for(value, f"{location}[{key!r}]", depth + 1):
                return error
        return None
    plain = _plain(token, depth)
    if isinstance(plain, float):
        if abs(plain) <= MAX_VALUE:
            return None
        return ValueError(
            f"{location} is {reprlib.repr(token)}; a feature's value must be finite and at most "
            f"{MAX_VALUE:g} in size. Rescale it, or leave the key out where it is unknown."
        )
    items = plain if isinstance(plain, tuple) and depth < _MAX_DEPTH else [plain]
    if all(isinstance(item, bytes) for item in items):
        return None
    types = set(map(type, items))
    if depth and types == {float} and not isinstance(token, Set):
        errors = (_error_for(x, f"{location}[{i}]") for i, x in enumerate(items))
        return next(filter(None, errors), None)
    if depth and types == {bytes, float}:
        return TypeError(
            f"{location} is {reprlib.repr(token)}, which mixes strings and numbers. Give the "
            "strings and the numbers a key each."
        )
    return TypeError(
        f"{location} is {reprlib.repr(token)}; a feature must be a string, a number, a list of "
        "strings, a key's list or 1-D array of numbers, or a mapping of those."
    )


@inline_kernel
def _header(data: Array, i: int) -> tuple[int, int, float, int]:
    """Read the start of a MessagePack item: its type, size and value, and what follows."""
    tag = int(np.int64(data[np.uint64(i)]))
    i += 1
    if 0xA0 <= tag < 0xC0:
        return _TEXT, tag & 0x1F, 1.0, i
    if tag < 0x80 or tag >= 0xE0:
        return _NUMBER, 0, float(np.int8(tag)), i
    if tag < 0xA0:
        return _MAP if tag < 0x90 else _ARRAY, tag & 0x0F, 1.0, i
    if 0xC2 <= tag <= 0xC3:
        return _NUMBER, 0, float(tag & 1), i

    if 0xCB <= tag <= 0xD3:
        item_type, size = _NUMBER, 1 << (tag & 3)
    elif 0xC4 <= tag <= 0xC6 or 0xD9 <= tag <= 0xDB:
        item_type, size = _TEXT, 1 << (tag - (0xC4 if tag < 0xD9 else 0xD9))
    elif tag >= 0xDC:
        item_type, size = _ARRAY if tag < 0xDE else _MAP, 2 << (tag & 1)
    else:
        return _OTHER, 0, 1.0, i
    bits = np.uint64(0)
    for j in range(i, i + size):
        bits = bits << np.uint64(8) | np.uint64(data[j])
    if item_type != _NUMBER:
        return item_type, int(np.int64(bits)), 1.0, i + size
    value, spare = float(bits), 64 - 8 * size
    if tag == 0xCB:
        value = np.uint64(bits).view(np.float64)
    elif tag >= 0xD0:
        value = float(np.int64(bits) << spare >> spare)
    return item_type, 0, value, i + size


@inline_kernel
def _copy(source: Array, start: int, size: int, target: Array, at: int) -> int:
    i = 0
    while i < size:  # a few bytes: a vectorised loop would be slower
        target[np.uint64(at + i)] = source[np.uint64(start + i)]
        i += 1
    return at + size


@inline_kernel
def _write_digits(number: int, target: Array, at: int) -> int:
    stop, power = at + 1, 10
    while power <= number:
        stop, power = stop + 1, power * 10
    for i in range(stop - 1, at - 1, -1):
        target[np.uint64(i)] = ord("0") + number % 10
        number //= 10
    return stop


@kernel
def _parse(
    data: Array,
    prefix: Array,
    stack: Array,
    names: Array,
    ends: Array,
    values: Array,
    starts: Array,
) -> int:
    """Return _DONE, _DONE_WITH_VECTORS, _FULL, or a token that is not made of features.

    `stack` holds each open container's type, items left and length of prefix.
    """
    i = _header(data, 0)[3]
    count = ends[0] = starts[0] = 0
    outcome, index = _DONE, 0
    for t in range(len(starts) - 1):
        item_type, size, value, i = _header(data, i)
        if item_type != _MAP and item_type != _ARRAY:
            return t
        depth = 0
        stack[0, 0], stack[0, 1], stack[0, 2] = item_type, size, 0
        while depth >= 0:
            if stack[depth, 1] == 0:
                depth -= 1
                continue
            stack[depth, 1] -= 1
            start, prefix_size = ends[count], stack[depth, 2]
            longest_name = prefix_size + len(data) - i + _MAX_INDEX_SIZE
            if count == len(values) or start + longest_name >= len(names):
                return _FULL
            item_type, size, value, i = _header(data, i)
            at = _copy(prefix, 0, prefix_size, names, start)
            if stack[depth, 0] == _VECTOR:
                if item_type != _NUMBER or not abs(value) <= MAX_VALUE:
                    return t
                at = _write_digits(index, names, at)
                index += 1
            elif item_type == _TEXT:
                at = _copy(data, i, size, names, at)
                i += size
            else:
                return t
            if stack[depth, 0] == _MAP:
                item_type, size, value, i = _header(data, i)
                names[at] = ord(":")
                if item_type == _TEXT:
                    at = _copy(data, i, size, names, at + 1)
                    i += size
                elif _MAP <= item_type <= _ARRAY and depth + 1 < _MAX_DEPTH:
                    if item_type == _ARRAY and size and _header(data, i)[0] == _NUMBER:
                        item_type, outcome, index = _VECTOR, _DONE_WITH_VECTORS, 0
                    depth += 1
                    stack[depth, 0], stack[depth, 1] = item_type, size
                    stack[depth, 2] = _copy(names, start, at + 1 - start, prefix, 0)
                    continue
                elif item_type != _NUMBER or not abs(value) <= MAX_VALUE:
                    return t
            names[at] = 0
            values[count] = value
            count += 1
            ends[count] = at + 1
        starts[t + 1] = count
    return outcome
