"""Checks of the arguments of ``fit``, and seeds."""

from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from ._arrays import Array


def check_validation(X_val: Any, y_val: Any) -> None:
    """Require both or neither."""
    if (X_val is None) != (y_val is None):
        raise ValueError("Pass both X_val and y_val, or neither.")


def draw_seed(random_state: Any) -> int:
    """A seed from a ``random_state`` parameter. None leaves NumPy's global state alone."""
    source = np.random.RandomState() if random_state is None else random_state
    return int(check_random_state(source).randint(2**31))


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
