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
    basis = (sparse.diags_array(1 / penalties) @ features.T).tocsr()
    rows, basis_means = np.arange(len(labels)), means / penalties
    overlaps, mean_overlap = features @ basis_means, means @ basis_means

    def score_change(coefficients: Array) -> Array:
        """What these add to the scores, without forming the dense centred features."""
        total = coefficients.sum(axis=0)
        uncentred = features @ (basis @ coefficients) - np.outer(overlaps, total)
        return uncentred - (overlaps @ coefficients - mean_overlap * total)

    def objective(flat: Array) -> tuple[float, Array]:
        coefficients = flat.reshape(scores.shape)
        added = score_change(coefficients)
        log_proba = special.log_softmax(scores + added, axis=1)
        grad_scores = np.exp(log_proba)
        grad_scores[rows, labels] -= 1
        gradient = weights[:, None] * grad_scores + coefficients
        value = np.vdot(coefficients, added) / 2 - weights @ log_proba[rows, labels]
        return value, score_change(gradient).ravel()

    start, options = np.zeros(scores.size), {"maxiter": 200}
    result = optimize.minimize(
        objective, start, jac=True, method="L-BFGS-B", options=options
    )
    coefficients = result.x.reshape(scores.shape)
    change = basis @ coefficients - np.outer(basis_means, coefficients.sum(axis=0))
    return change.astype(np.float32)
