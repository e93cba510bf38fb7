"""Checks of parameters and weights."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from ._arrays import Array


def check_number(
    value: Any,
    name: str,
    least: float,
    *,
    most: float = math.inf,
    integer: bool = False,
    strict: bool = False,
) -> None:
    """Require a finite number from `least`, or above it if `strict`, up to `most`."""
    wanted = (
        f"{'an integer' if integer else 'a number'} {'>' if strict else '>='} {least}"
    )
    wanted += f" and <= {most}" if most < math.inf else ""
    if not isinstance(value, Integral if integer else Real):
        raise TypeError(f"{name} must be {wanted}; got {value!r}.")
    number = float(value)
    if (
        not math.isfinite(number)
        or not least <= number <= most
        or (strict and number == least)
    ):
        raise ValueError(f"{name} must be {wanted}; got {value!r}.")


def check_sizes(estimator: Any, *names: str) -> dict[str, Any]:
    """These parameters, which must be positive integers."""
    for name in names:
        check_number(getattr(estimator, name), name, 1, integer=True)
    return {name: int(getattr(estimator, name)) for name in names}


def check_heads(hidden_size: int, n_heads: int) -> None:
    """Require a width that attention's heads can share evenly."""
    if hidden_size % n_heads:
        raise ValueError(
            f"hidden_size={hidden_size} must be a multiple of n_heads={n_heads}."
        )


def check_validation(X_val: Any, y_val: Any) -> None:
    """Require both or neither."""
    if (X_val is None) != (y_val is None):
        raise ValueError("Pass both X_val and y_val, or neither.")


def draw_seed(random_state: Any) -> int:
    """A seed from a ``random_state`` parameter. None leaves NumPy's global state alone."""
    source = np.random.RandomState() if random_state is None else random_state
    return int(check_random_state(source).randint(2**31))


def check_share(value: Any, name: str) -> None:
    """Require a number from zero up to, but not including, one."""
    check_number(value, name, 0)
    if value >= 1:
        raise ValueError(f"{name} must be less than 1; got {value!r}.")


def check_choice(value: Any, name: str, choices: Collection[Any]) -> None:
    """Require one of `choices`."""
    if value not in list(choices):
        listed = ", ".join(map(repr, choices))
        raise ValueError(f"{name} must be one of {listed}; got {value!r}.")


def check_sample_weight(sample_weight: Any, n_samples: int) -> Array:
    """One finite, non-negative float64 for each sample."""
    if sample_weight is None:
        return np.ones(n_samples)
    advice = f"Give one number for each of the {n_samples} samples"
    try:
        weights = np.array(sample_weight, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"sample_weight is not a flat list of numbers. {advice}."
        ) from error
    if weights.shape != (n_samples,):
        raise ValueError(
            f"sample_weight has shape {weights.shape}. {advice}; "
            "a sampler does not resample weights."
        )
    for i in np.flatnonzero(~(np.isfinite(weights) & (weights >= 0))):
        raise ValueError(
            f"sample_weight[{i}] is {weights[i]}; it must be finite and >= 0."
        )
    if n_samples and not weights.any():
        raise ValueError(
            "sample_weight is zero for every sample; one must be positive."
        )
    return weights
