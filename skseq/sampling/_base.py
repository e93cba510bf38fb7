"""What the samplers share."""

from abc import ABC, abstractmethod
from typing import Any, Self

from sklearn.base import BaseEstimator, clone
from sklearn.utils import _safe_indexing, check_consistent_length

from .._data import list_rows
from .._meta import are_pairs, are_sequences, given_labels, require_probabilities
from .._utils import Array, check_parameters
from ..spans._tags import (
    LabelNames,
    are_spans,
    fitting_scheme,
    likely_names,
    name_labels,
)


class Sampler(BaseEstimator, ABC):
    """A step of an imbalanced-learn Pipeline, for sentences with tags or for texts.

    Parameters
    ----------
    label_names : mapping or list
        The tag that each integer or custom label stands for.
    random_state : int, RandomState or None
        Pass an integer to get the same samples from every fit.

    Attributes
    ----------
    sample_indices_ : ndarray of int
        For each row of the output, the row of the input that it comes from.
    """

    @abstractmethod
    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """The data to train on."""

    def fit(self, X: Any, y: Any) -> Self:
        """Only set the fitted attributes."""
        self.fit_resample(X, y)
        return self


class RowSampler(Sampler):
    """A sampler that only repeats and leaves out rows."""

    @abstractmethod
    def _choose(self, X: Any, y: Any) -> Array:
        """The rows to train on."""

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """The chosen rows of `X` and `y`, in the same kind of container."""
        check_parameters(self)
        check_consistent_length(X, y)
        if not len(y):
            raise ValueError("X and y are empty. Give at least one labelled sample.")
        self.sample_indices_ = rows = self._choose(X, y)
        return _safe_indexing(X, rows), _safe_indexing(y, rows)


def has_span_lists(X: Any, y: Any) -> bool:
    """Whether `y` has a list of ``(start, end, label)`` for each sample."""
    if not are_sequences(y):
        return False
    rows = list_rows(y, "y")
    are_empty = all(isinstance(row, list | tuple) and not row for row in rows)
    return any(isinstance(x, str) for x in X) if are_empty else are_spans(rows)


def refuse_span_lists(sampler: Sampler, X: Any, y: Any) -> None:
    """For samplers that need the probability of each given label."""
    if has_span_lists(X, y):
        raise ValueError(
            f"{type(sampler).__name__} takes sentences with tags or texts with classes, but y "
            "holds lists of (start, end, label). SequenceSampler and Augmenter take those."
        )


def make_estimator(estimator: Any, X: Any, y: Any, label_names: LabelNames) -> Any:
    """A clone of `estimator`, or by default a fast model for this kind of data."""
    from ..classifiers import CNNClassifier, RetrievalClassifier
    from ..taggers import CRFTagger

    if estimator is not None:
        require_probabilities(estimator)
        return clone(estimator)
    if are_sequences(y):
        # Infer the scheme from all the labels, since a fold's may leave it ambiguous.
        labels = given_labels(y)
        names = likely_names(labels, label_names)
        scheme = fitting_scheme(name_labels(labels, names))
        return CRFTagger(scheme=scheme, label_names=names)
    if are_pairs(X):
        return CNNClassifier(pairs=True, random_state=0)
    return RetrievalClassifier()
