"""What every text classifier does."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from .._data import (
    LabelCounts,
    Text,
    check_class_weight,
    check_classes,
    update_counts,
)
from .._utils import Array, check_sample_weight
from ..base import TextParameters
from ._examples import Examples


@dataclass(kw_only=True, repr=False, eq=False)
class BaseClassifier(TextParameters, ClassifierMixin, BaseEstimator, ABC):
    """The base of every classifier.

    Parameters
    ----------
    class_weight : dict, "balanced" or None
        Multiplies the weight of each text of a class. "balanced" gives all classes the
        same total; see :doc:`/imbalance`.

    Attributes
    ----------
    classes_ : ndarray
        The labels, sorted.
    class_weight_ : ndarray of shape (n_classes,)
        The class weights in use.
    """

    class_weight: Mapping[Any, float] | str | None = None

    @abstractmethod
    def predict_proba(self, X: Any) -> Array:
        """The probability of each class."""

    def predict(self, X: Any) -> Array:
        """The most probable class of each text.

        Parameters
        ----------
        X : list of texts

        Returns
        -------
        ndarray of shape (n_texts,)
        """
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _is_consistent(self) -> bool:
        """Whether the loaded attributes, each sound in itself, fit together."""
        n_distinct = len(set(self.classes_.tolist()))
        return 0 < n_distinct == len(self.classes_) == len(self.class_weight_)

    def _check_input(self, X: Any) -> list[Text]:
        if "classes_" not in vars(self):  # the full check is slow for one text
            check_is_fitted(self, "classes_")
        return self._check_texts(X)

    def _learn_examples(
        self, X: Any, y: Any, sample_weight: Any, known: Array | None = None
    ) -> tuple[Examples, Array]:
        """The checked and merged training data, and the row where each example first stood.

        Sets the classes, their counts and their weights. A warm start passes the `known` classes,
        and goes by all data so far.
        """
        texts = self._learn_texts(X)
        self.classes_, labels = check_classes(y, len(texts), known=known)
        weights = check_sample_weight(sample_weight, len(texts))
        examples, rows = Examples(texts, labels, weights).merged()
        counts = examples.by_class(self.classes_)
        totals = examples.by_class(self.classes_, examples.weights)
        earlier = {} if known is None else self._label_counts_
        seen, totals = update_counts(counts, totals, earlier)
        class_weights = self._class_weights(np.array(list(totals.values())))
        if known is not None and seen is None and self.class_weight == "balanced":
            class_weights[np.isin(self.classes_, known)] = self.class_weight_
        self.class_weight_: Array = class_weights
        self._label_counts_: LabelCounts | None = seen
        weights = examples.weights * class_weights[examples.labels]
        if not weights.any():
            raise ValueError(
                "class_weight is zero for every text; one must be positive."
            )
        used = np.flatnonzero(weights)
        return examples._replace(weights=weights).take(used), rows[used]

    def _class_weights(self, totals: Array) -> Array:
        classes = self.classes_.tolist()
        check_class_weight(self.class_weight, classes, allow_zero=True)
        if self.class_weight == "balanced":
            mean = totals[totals > 0].mean()
            return mean / np.where(totals > 0, totals, mean)
        given: Any = self.class_weight or {}
        return np.array([given.get(label, 1) for label in classes], float)
