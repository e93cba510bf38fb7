"""imbalanced-learn's random samplers, for sentences and lists of texts."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils import _safe_indexing, check_consistent_length

from .._compute import Array
from .._data import check_classes, check_labels
from .._tags import rarest_types


@dataclass(repr=False, eq=False)
class SequenceSampler(BaseEstimator):
    """Run a random sampler on sentences with tags, or on a plain list of texts.

    A text's class is its label. A sentence's class is its rarest span type, or "O" if it
    has none; without a scheme, its rarest label. Those are the keys for a
    `sampling_strategy`. Balancing sentences does little to balance tokens.

    Parameters
    ----------
    sampler : RandomOverSampler or RandomUnderSampler, default=None
        By default the first, with a fixed seed. Its parameters are searchable as
        ``sampler__…``. For SMOTE and its kind, see :class:`~skseq.features.TextEmbedder`.

    Attributes
    ----------
    sample_indices_ : ndarray
        The rows that were chosen.

    Examples
    --------
    >>> X = [["Ada"], ["Bob"], ["Paris"]]
    >>> SequenceSampler().fit_resample(X, [["B-PER"], ["B-PER"], ["B-LOC"]])[0]
    [['Ada'], ['Bob'], ['Paris'], ['Paris']]
    """

    sampler: Any = None

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """The chosen rows of `X` and `y`, in the same kind of container."""
        sampler = self._new_sampler()
        check_consistent_length(X, y)
        strata = _strata(y)
        rows = np.arange(len(strata))
        if len(set(strata.tolist())) > 1:
            rows = sampler.fit_resample(rows[:, None], strata)[0][:, 0]
        self.sample_indices_ = rows
        return _safe_indexing(X, rows), _safe_indexing(y, rows)

    def fit(self, X: Any, y: Any) -> "SequenceSampler":
        """Only set ``sample_indices_``."""
        self.fit_resample(X, y)
        return self

    def _new_sampler(self) -> Any:
        from imblearn.over_sampling import RandomOverSampler
        from imblearn.under_sampling import RandomUnderSampler

        if self.sampler is None:
            return RandomOverSampler(random_state=0)
        is_random = isinstance(self.sampler, RandomOverSampler | RandomUnderSampler)
        if not is_random or getattr(self.sampler, "shrinkage", None) is not None:
            raise TypeError(
                f"{self.sampler!r} would take row numbers for features. Use RandomOverSampler, "
                "without shrinkage, or RandomUnderSampler. For texts, another sampler works as "
                "make_pipeline(TextEmbedder(CNNClassifier()), sampler, LogisticRegression())."
            )
        return clone(self.sampler)


def _strata(y: Any) -> Array:
    rows = y.to_numpy() if hasattr(y, "columns") else y
    is_column = getattr(rows, "ndim", 1) == 2 and rows.shape[1] == 1
    if not is_column and np.ndim(next(iter(rows), "")):
        strata, names = rarest_types(check_labels(y))
        return np.array(names[: strata.max() + 1])[strata]
    classes, labels = check_classes(y, len(y))
    return classes[labels]
