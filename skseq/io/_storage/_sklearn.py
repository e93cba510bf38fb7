"""Checks of the scikit-learn estimators that hand their arrays to compiled code unchecked."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from ..._utils import are_indices, are_offsets, offsets_of


def _has_shape(value: Any, *shape: int) -> bool:
    is_array = type(value) is np.ndarray or sparse.issparse(value)
    return is_array and value.shape == shape


def _check_svm(state: dict[str, Any], cls: Any) -> bool:
    if "support_" not in state:
        return "_n_support" not in state and not any(k.endswith("_") for k in state)
    counts, n_vectors = state["_n_support"], len(state["support_"])
    is_classifier = cls._impl in ("c_svc", "nu_svc")
    n_classes = len(counts)
    n_pairs = n_classes * (n_classes - 1) // 2
    vectors, coefficients = state["support_vectors_"], state["_dual_coef_"]
    if type(state["shape_fit_"]) is not tuple:
        return False
    n_samples, *rest = state["shape_fit_"]
    has_own_kernel = callable(state["kernel"]) or state["kernel"] == "precomputed"
    probabilities, is_sparse = (state["_probA"], state["_probB"]), state["_sparse"]
    return (
        "_impl" not in state
        and _has_shape(counts, n_classes)
        and n_classes == (len(state["classes_"]) if is_classifier else 2) >= 2
        and (not is_classifier or are_offsets(offsets_of(counts), n_vectors))
        and _has_shape(state["support_"], n_vectors)
        and are_indices(state["support_"], n_samples)
        and (has_own_kernel or _has_shape(vectors, n_vectors, *rest))
        and sparse.issparse(vectors) == sparse.issparse(coefficients) == is_sparse
        and _has_shape(coefficients, n_classes - 1, n_vectors)
        and (not is_sparse or vectors.format == "csr")
        and (not is_sparse or coefficients.nnz == (n_classes - 1) * n_vectors)
        and _has_shape(state["_intercept_"], n_pairs)
        and any(all(_has_shape(p, n) for p in probabilities) for n in (0, n_pairs))
    )


def _check_neighbors(state: dict[str, Any], _: Any) -> bool:
    if "_fit_X" not in state:
        return True
    n_samples = state["n_samples_fit_"]
    labels: Any = state.get("_y")
    if not _has_shape(state["_fit_X"], n_samples, state["n_features_in_"]):
        return False
    if "classes_" in state and not state["outputs_2d_"]:
        n_classes = len(state["classes_"])
        return _has_shape(labels, n_samples) and are_indices(labels, n_classes)
    return labels is None or len(labels) == n_samples


def _check_kmeans(state: dict[str, Any], _: Any) -> bool:
    centers = state.get("cluster_centers_")
    return centers is None or _has_shape(
        centers, max(len(centers), 1), state["n_features_in_"]
    )


def _check_isotonic(state: dict[str, Any], _: Any) -> bool:
    """Loading builds an interpolator from the thresholds."""
    found = [state[key] for key in ("X_thresholds_", "y_thresholds_") if key in state]
    return all(_has_shape(values, len(found[0])) for values in found)


#: By the name of a base class.
_CHECKS: dict[str, Callable[[dict[str, Any], Any], bool]] = {
    "BaseLibSVM": _check_svm,
    "IsotonicRegression": _check_isotonic,
    "NeighborsBase": _check_neighbors,
    "_BaseKMeans": _check_kmeans,
}


def is_consistent(cls: type, state: dict[str, Any]) -> bool:
    """Whether the attributes of an instance of this class fit together."""
    checks = (_CHECKS.get(base.__name__) for base in cls.__mro__)
    return all(check(state, cls) for check in checks if check)
