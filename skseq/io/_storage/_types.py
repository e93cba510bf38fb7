"""The types of stored fields, which msgspec checks."""

from collections.abc import Callable
from types import GenericAlias
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta

from ..._neural.config import Config
from ..._utils import Array
from ._configs import config_from_dict

#: No stored number is larger, so that sums of them cannot overflow float32.
LARGEST = 1e30

Count = Annotated[int, Meta(ge=0, le=2**62)]
Size = Annotated[int, Meta(ge=1, le=2**62)]
#: For what loops or tables grow with, and no array in the file bounds.
Small = Annotated[int, Meta(ge=1, le=4096)]
Number = Annotated[float, Meta(ge=0, le=LARGEST)]
Positive = Annotated[float, Meta(gt=0, le=LARGEST)]
#: A factor of scores.
Scale = Annotated[float, Meta(ge=1e-9, le=1e9)]
Share = Annotated[float, Meta(ge=0, le=1)]


class _Predicate(type):
    """A type whose instances are the values that `accepts` is true of."""

    accepts: Callable[[Any], bool]

    def __instancecheck__(cls, value: Any) -> bool:
        return bool(cls.accepts(value))


def satisfying(description: str, accepts: Callable[[Any], Any]) -> Any:
    """The type of the values that pass this test."""
    return _Predicate(description, (), {"accepts": accepts})


def list_of(item: Any) -> Any:
    """``list[item]``, for a type that is made at run time."""
    return GenericAlias(list, item)


def dict_of(key: Any, value: Any) -> Any:
    """``dict[key, value]``, likewise."""
    return GenericAlias(dict, (key, value))


def is_bounded(values: Array, largest: float = LARGEST) -> bool:
    """Whether none is NaN, infinite or over `largest` in size."""
    if values.dtype.kind != "f" or not values.size:
        return True
    if values.dtype == np.float16:  # its comparisons are slow, so look at the exponents
        return values.view("i2").max() < 0x7C00 and values.view("u2").max() < 0xFC00
    return bool(values.min() >= -largest and values.max() <= largest)


def array(
    dtype: str, ndim: int = 1, *, log: bool = False, largest: float = LARGEST
) -> Any:
    """An array of bounded numbers. With `log`, minus infinity is allowed too."""

    def accepts(value: Any) -> bool:
        return (
            type(value) is np.ndarray
            and (value.dtype, value.ndim) == (dtype, ndim)
            and is_bounded(value[value != -np.inf] if log else value, largest)
        )

    return satisfying(f"{ndim}-D array of finite {dtype}", accepts)


def _plain(value: Any) -> Any:
    """With Python's numbers and strings for NumPy's, which a search's grid may hold."""
    if type(value) is dict:
        return {_plain(key): _plain(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(_plain, value))
    return value.item() if isinstance(value, np.generic) else value


def conform(value: Any, expected: Any, where: str) -> Any:
    """The value as this type, or a ValueError. A config is stored as a dict."""
    if expected is Any:
        return value
    try:
        value = value if isinstance(expected, _Predicate) else _plain(value)
        if isinstance(expected, type) and issubclass(expected, Config):
            return config_from_dict(value, expected)
        return msgspec.convert(value, expected, dec_hook=lambda _, item: item)
    except (TypeError, ValueError, msgspec.ValidationError) as error:
        raise ValueError(f"{where}: {error}") from error
