"""One-against-rest linear support vector machines, with the squared hinge loss.

This is LIBLINEAR's dual coordinate descent (Hsieh et al. 2008), run for all classes at
once: a sample's features are read once, and each is a row of weights for SIMD. It
can also start from earlier weights, which scikit-learn's LinearSVC cannot.
"""

import numpy as np
from scipy import sparse

from .._utils import Array, reduction_kernel

_TOLERANCE, _MOST_PASSES = 0.05, 50


def fit_svm(
    features: sparse.csr_array,
    labels: Array,
    costs: Array,
    start: Array,
    seed: int,
    targets: dict[int, Array] | None = None,
) -> Array:
    """The weights, (n_features, n_classes), that minimise for each class

    ``sum((w - start) ** 2) / 2 + sum(costs * max(0, 1 - sign * features @ w) ** 2)``.

    Samples that cost nothing are left out. One that has `targets` has no label: each of its
    scores is fitted to its target by least squares, or kept under minus one if the target is.
    """
    targets = targets or {}
    # A label from the number of classes on stands for a row of `wanted`.
    labels, n_classes = labels.copy(), start.shape[1]
    labels[list(targets)] = n_classes + np.arange(len(targets))
    wanted = np.array(list(targets.values()), np.float32).reshape(-1, n_classes)
    weights = start.astype(np.float32)
    duals = np.zeros((len(labels), weights.shape[1]), np.float32)
    used = np.flatnonzero(costs)
    with np.errstate(divide="ignore"):
        ridges = 0.5 / costs
    arrays = (
        features.indptr.astype(np.int64),
        features.indices.astype(np.uint32),
        features.data,
    )
    rng, steps = np.random.default_rng(seed), np.empty(weights.shape[1], np.float32)
    for _ in range(_MOST_PASSES):
        if (
            _sweep(
                *arrays,
                rng.permutation(used),
                labels,
                wanted,
                ridges,
                duals,
                weights,
                steps,
            )
            < _TOLERANCE
        ):
            break
    return weights


@reduction_kernel
def _sweep(
    starts: Array,
    ids: Array,
    values: Array,
    order: Array,
    labels: Array,
    wanted: Array,
    ridges: Array,
    duals: Array,
    weights: Array,
    steps: Array,
) -> float:
    """Minimise over each sample's dual variables in turn; return the steepest slope met."""
    steepest = 0.0
    for s in order:
        square = np.float32(0)
        steps[:] = 0
        for i in range(starts[s], starts[s + 1]):
            value, row = values[i], weights[ids[i]]
            square += value * value
            for k in range(len(steps)):
                steps[k] += value * row[k]
        curvature, row_wanted = square + ridges[s], labels[s] - len(steps)
        for k in range(len(steps)):
            sign, margin, least = 1.0 if k == labels[s] else -1.0, 1.0, -duals[s, k]
            if row_wanted >= 0 and wanted[row_wanted, k] > -1:
                sign, margin, least = 1.0, wanted[row_wanted, k], -np.inf
            slope = sign * steps[k] - margin + ridges[s] * duals[s, k]
            change = max(-slope / curvature, least)
            if change:
                duals[s, k] += change
                steepest = max(steepest, abs(change) * curvature)
                for i in range(starts[s], starts[s + 1]):
                    weights[ids[i], k] += sign * change * values[i]
    return steepest
