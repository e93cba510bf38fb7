"""Valid parameter values, declared in annotations and checked in one place.

An annotation is checked if it is made of the ranges below, ``Literal``, ``bool`` and None, as
in ``PositiveInt | Literal["auto"] | None``. Any other is left to its owner to check.
"""

import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, wraps
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeAliasType, Union, get_args, get_origin


@dataclass(frozen=True)
class Range:
    """Finite numbers, as in ``Annotated[float, Range(0, 1, closed="left")]``."""

    low: float = -math.inf
    high: float = math.inf
    closed: Literal["both", "left", "right", "neither"] = "both"

    def __contains__(self, number: float) -> bool:
        above = number > self.low or (self._has("left") and number == self.low)
        below = number < self.high or (self._has("right") and number == self.high)
        return above and below and abs(number) != math.inf

    def __str__(self) -> str:
        low = f"{'>=' if self._has('left') else '>'} {self.low}"
        high = f"{'<=' if self._has('right') else '<'} {self.high}"
        return " and ".join(text for text in (low, high) if not text.endswith("inf"))

    def _has(self, side: str) -> bool:
        return self.closed in (side, "both")


type PositiveInt = Annotated[int, Range(1)]
type NonNegativeInt = Annotated[int, Range(0)]
type PositiveFloat = Annotated[float, Range(0, closed="neither")]
type NonNegativeFloat = Annotated[float, Range(0)]
type Probability = Annotated[float, Range(0, 1)]
#: A share that must leave something over, such as a dropout rate.
type Fraction = Annotated[float, Range(0, 1, closed="left")]


@dataclass(frozen=True)
class Constraint:
    """What one annotation allows: these choices, and the numbers in these ranges."""

    choices: tuple[object, ...] = ()
    ranges: tuple[tuple[type, Range], ...] = ()

    @classmethod
    def of(cls, annotation: Any) -> "Constraint | None":
        """None if the annotation cannot be checked."""
        origin, arguments = get_origin(annotation), get_args(annotation)
        if isinstance(annotation, TypeAliasType):
            return cls.of(annotation.__value__)
        if origin is Annotated and isinstance(arguments[1], Range):
            return cls(ranges=((arguments[0], arguments[1]),))
        if origin is Literal:
            return cls(arguments)
        if origin in (Union, UnionType):
            parts = list(filter(None, map(cls.of, arguments)))
            if len(parts) == len(arguments):
                choices = sum((part.choices for part in parts), ())
                return cls(choices, sum((part.ranges for part in parts), ()))
        if annotation is bool:
            return cls((True, False))
        return cls((None,)) if annotation is NoneType else None

    def check(self, value: Any, name: str) -> None:
        """Raise a TypeError for what is no number of the right type, or else a ValueError."""
        is_scalar = not getattr(value, "ndim", 0)
        if is_scalar and not isinstance(value, float) and value in self.choices:
            return
        ranges = [
            bounds
            for number_type, bounds in self.ranges
            if isinstance(value, Integral if number_type is int else Real)
            and value is not True
        ]
        if any(value in bounds for bounds in ranges):
            return
        wanted = [
            f"{'an integer' if number_type is int else 'a number'} {bounds}".strip()
            for number_type, bounds in self.ranges
        ]
        if listed := ", ".join(map(repr, self.choices)):
            wanted.append(f"one of {listed}" if self.choices[1:] else listed)
        error = TypeError if self.ranges and not ranges else ValueError
        raise error(f"{name} must be {', or '.join(wanted)}; got {value!r}.")


@cache
def constraints_of(owner: Any) -> dict[str, Constraint]:
    """Those of a function's parameters, or those that skseq's classes declare for a class."""
    functions = [owner]
    if isinstance(
        owner, type
    ):  # a user's subclass may mean something else by its annotations
        bases: Any = reversed(owner.__mro__)
        functions = [b.__init__ for b in bases if b.__module__.startswith("skseq.")]
    return {
        name: constraint
        for function in functions
        for name, parameter in inspect.signature(function).parameters.items()
        if (constraint := Constraint.of(parameter.annotation))
    }


def check_parameters(estimator: Any, *names: str) -> None:
    """Check these parameters, or by default all, against the constructor's annotations."""
    constraints = constraints_of(estimator.__class__)
    for name in names or constraints:
        constraints[name].check(getattr(estimator, name), name)


def check_value(value: Any, name: str, annotation: Any) -> None:
    """For a value that is no parameter itself, such as an entry of one."""
    constraint = Constraint.of(annotation)
    assert constraint is not None
    constraint.check(value, name)


def checked[**P, Result](function: Callable[P, Result]) -> Callable[P, Result]:
    """Check the arguments of each call against the function's annotations."""
    names = list(inspect.signature(function).parameters)
    constraints = constraints_of(function)

    @wraps(function)
    def wrapper(*args: P.args, **kwargs: P.kwargs) -> Result:
        for name, value in (*zip(names, args, strict=False), *kwargs.items()):
            if name in constraints:
                constraints[name].check(value, name)
        return function(*args, **kwargs)

    return wrapper
