"""Checks of the scikit-learn estimators that hand their arrays to compiled code unchecked."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from ..._utils import are_indices, are_offsets, offsets_of


def _has_shape(value: Any, *shape: int) -> bool:
    is_array = type(value) is np.ndarray or sparse.issparse(value)
    return is_array and value.shape == shape


def _svm_fits(state: dict[str, Any], kind: Any) -> bool:
    if "support_" not in state:
        return "_n_support" not in state and not any(k.endswith("_") for k in state)
    counts, n_vectors = state["_n_support"], len(state["support_"])
    is_classifier = kind._impl in ("c_svc", "nu_svc")
    n_classes = len(counts)
    n_pairs = n_classes * (n_classes - 1) // 2
    vectors, coefficients = state["support_vectors_"], state["_dual_coef_"]
    if type(state["shape_fit_"]) is not tuple:
        return False
    n_samples, *rest = state["shape_fit_"]
    is_given = callable(state["kernel"]) or state["kernel"] == "precomputed"
    probabilities = state["_probA"], state["_probB"]
    return (
        "_impl" not in state
        and _has_shape(counts, n_classes)
        and n_classes == (len(state["classes_"]) if is_classifier else 2) >= 2
        and (not is_classifier or are_offsets(offsets_of(counts), n_vectors))
        and _has_shape(state["support_"], n_vectors)
        and are_indices(state["support_"], n_samples)
        and (is_given or _has_shape(vectors, n_vectors, *rest))
        and sparse.issparse(vectors)
        == sparse.issparse(coefficients)
        == state["_sparse"]
        and _has_shape(coefficients, n_classes - 1, n_vectors)
        and (
            not state["_sparse"]
            or (
                vectors.format == "csr"
                and coefficients.nnz == (n_classes - 1) * n_vectors
            )
        )
        and _has_shape(state["_intercept_"], n_pairs)
        and any(all(_has_shape(p, n) for p in probabilities) for n in (0, n_pairs))
    )


def _neighbors_fit(state: dict[str, Any], _: Any) -> bool:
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


def _centers_fit(state: dict[str, Any], _: Any) -> bool:
    centers = state.get("cluster_centers_")
    return centers is None or _has_shape(
        centers, max(len(centers), 1), state["n_features_in_"]
    )


def _thresholds_fit(state: dict[str, Any], _: Any) -> bool:
    """Loading interpolates them."""
    found = [state[key] for key in ("X_thresholds_", "y_thresholds_") if key in state]
    return all(_has_shape(values, len(found[0])) for values in found)


#: By the name of a base class.
_CHECKS: dict[str, Callable[[dict[str, Any], Any], bool]] = {
    "BaseLibSVM": _svm_fits,
    "IsotonicRegression": _thresholds_fit,
    "NeighborsBase": _neighbors_fit,
    "_BaseKMeans": _centers_fit,
}


def is_consistent(kind: type, state: dict[str, Any]) -> bool:
    """Whether the attributes of an instance of this class fit together."""
    checks = (_CHECKS.get(base.__name__) for base in kind.__mro__)
    return all(check(state, kind) for check in checks if check)
