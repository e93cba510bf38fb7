"""One-against-rest linear support vector machines, with the squared hinge loss.

This is LIBLINEAR's dual coordinate descent (Hsieh et al. 2008), run for all classes at
once: a sample's features are read once, and each is a row of weights for SIMD. It
can also start from earlier weights, which scikit-learn's LinearSVC cannot.
"""

import numpy as np
from scipy import sparse

from .._utils import Array, reduction_kernel

_TOLERANCE, _MAX_EPOCHS = 0.05, 50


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

    Samples with zero cost are left out. A sample in `targets` has no label: each of its
    scores is fitted to its target by least squares, or kept below -1 if the target is.
    """
    targets = targets or {}
    # Label ``n_classes + i`` stands for row i of `soft_targets`.
    labels, n_classes = labels.copy(), start.shape[1]
    labels[list(targets)] = n_classes + np.arange(len(targets))
    soft_targets = np.array(list(targets.values()), np.float32).reshape(-1, n_classes)
    weights = start.astype(np.float32)
    duals = np.zeros((len(labels), weights.shape[1]), np.float32)
    used = np.flatnonzero(costs)
    with np.errstate(divide="ignore"):
        ridges = 0.5 / costs
    starts, ids = features.indptr.astype(np.int64), features.indices.astype(np.uint32)
    rng, scores = np.random.default_rng(seed), np.empty(weights.shape[1], np.float32)
    state = labels, soft_targets, ridges, duals, weights, scores
    for _ in range(_MAX_EPOCHS):
        order = rng.permutation(used)
        if _sweep(starts, ids, features.data, order, *state) < _TOLERANCE:
            break
    return weights


@reduction_kernel
def _sweep(
    starts: Array,
    ids: Array,
    values: Array,
    order: Array,
    labels: Array,
    soft_targets: Array,
    ridges: Array,
    duals: Array,
    weights: Array,
    scores: Array,
) -> float:
    """Minimise over each sample's dual variables in turn; return the largest gradient seen."""
    max_gradient = 0.0
    for s in order:
        square = np.float32(0)
        scores[:] = 0
        for i in range(starts[s], starts[s + 1]):
            value, row = values[i], weights[ids[i]]
            square += value * value
            for k in range(len(scores)):
                scores[k] += value * row[k]
        curvature, soft_row = square + ridges[s], labels[s] - len(scores)
        for k in range(len(scores)):
            sign, margin = 1.0 if k == labels[s] else -1.0, 1.0
            min_change = -duals[s, k]
            if soft_row >= 0 and soft_targets[soft_row, k] > -1:
                sign, margin, min_change = 1.0, soft_targets[soft_row, k], -np.inf
            gradient = sign * scores[k] - margin + ridges[s] * duals[s, k]
            change = max(-gradient / curvature, min_change)
            if change:
                duals[s, k] += change
                max_gradient = max(max_gradient, abs(change) * curvature)
                for i in range(starts[s], starts[s + 1]):
                    weights[ids[i], k] += sign * change * values[i]
    return max_gradient
