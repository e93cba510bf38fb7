"""The smallest change to a linear model that makes it fit a few more samples."""

import numpy as np
from scipy import optimize, sparse, special

from .._utils import Array


def fit_correction(
    features: sparse.csr_array,
    means: Array,
    scores: Array,
    labels: Array,
    weights: Array,
    penalties: Array,
) -> Array:
    """The change, (n_features, n_classes), that minimises the weighted cross-entropy of
    ``scores + (features - means) @ change``, plus ``sum(penalties * change.T ** 2) / 2``.

    The best change is a combination of the samples, so the search is over their coefficients.
    """
    spread = (sparse.diags_array(1 / penalties) @ features.T).tocsr()
    rows, spread_means = np.arange(len(labels)), means / penalties
    overlaps, mean_overlap = features @ spread_means, means @ spread_means

    def effect(coefficients: Array) -> Array:
        """What their change adds to the scores. The centred features would be dense."""
        total = coefficients.sum(axis=0)
        uncentred = features @ (spread @ coefficients) - np.outer(overlaps, total)
        return uncentred - (overlaps @ coefficients - mean_overlap * total)

    def objective(flat: Array) -> tuple[float, Array]:
        coefficients = flat.reshape(scores.shape)
        added = effect(coefficients)
        logs = special.log_softmax(scores + added, axis=1)
        errors = np.exp(logs)
        errors[rows, labels] -= 1
        slopes = weights[:, None] * errors + coefficients
        value = np.vdot(coefficients, added) / 2 - weights @ logs[rows, labels]
        return value, effect(slopes).ravel()

    found = optimize.minimize(
        objective,
        np.zeros(scores.size),
        jac=True,
        method="L-BFGS-B",
        options={"maxiter": 200},
    )
    coefficients = found.x.reshape(scores.shape)
    change = spread @ coefficients - np.outer(spread_means, coefficients.sum(axis=0))
    return change.astype(np.float32)
