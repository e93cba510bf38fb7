"""Cross-validation for tagged sentences, and for texts with spans."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils import check_random_state

from ._data import list_rows, ragged
from ._meta import fit_folds
from ._utils import Array, Range, check_parameters
from .spans._tags import LabelNames, rarest_types

__all__ = ["StratifiedSequenceKFold", "cross_val_marginals"]


@dataclass(repr=False, eq=False)
class StratifiedSequenceKFold(BaseCrossValidator):
    """K folds that spread the sentences of each rare type evenly.

    A sentence's stratum is the rarest span type in it or, if the labels mark no spans,
    its rarest label. `y` may also hold each raw text's ``(start, end, label)`` spans. Samples
    without spans are one stratum. Use ``GroupKFold`` instead when sentences come from documents
    that repeat their names.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds; at least 2.
    shuffle : bool, default=False
        Shuffle each stratum before splitting it.
    random_state : int, RandomState or None, default=None
        Seeds the shuffle.
    label_names : mapping or list, default=None
        The tag that each integer or custom label stands for.

    Examples
    --------
    >>> y = [["B-PER"], ["B-PER"], ["O"], ["O"]]
    >>> [test.tolist() for _, test in StratifiedSequenceKFold(2).split(y, y)]
    [[0, 2], [1, 3]]
    """

    n_splits: Annotated[int, Range(2)] = 5
    shuffle: bool = False
    random_state: Any = None
    label_names: LabelNames = None

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """The number of folds."""
        return self.n_splits

    def _iter_test_masks(
        self, X: Any = None, y: Any = None, groups: Any = None
    ) -> Iterator[Array]:
        check_parameters(self)
        if self.random_state is not None and not self.shuffle:
            raise ValueError("random_state has no effect unless shuffle=True.")
        strata, _ = rarest_types(y, self.label_names)
        n = len(strata)
        if self.n_splits > n:
            raise ValueError(f"Cannot make {self.n_splits} folds of {n} sentences.")
        order = np.arange(n)
        if self.shuffle:
            seed = self.random_state
            rng = np.random.default_rng() if seed is None else check_random_state(seed)
            rng.shuffle(order)
        order = order[np.argsort(strata[order], kind="stable")]
        # Assigning the sorted sentences round-robin fixes each fold's share of each stratum.
        # Sorting the assignments within strata then keeps neighbouring sentences together.
        assigned = np.arange(n) % self.n_splits
        folds = np.empty(n, int)
        folds[order] = assigned[np.lexsort((assigned, strata[order]))]
        for fold in range(self.n_splits):
            yield folds == fold


def cross_val_marginals(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    groups: Any = None,
    cv: Any = None,
    n_jobs: int | None = None,
    params: dict[str, Any] | None = None,
) -> Array:
    """Each token's label probabilities, from a model that did not see its sentence.

    ``cross_val_predict(method="predict_proba")`` cannot read sequences of labels.

    Parameters
    ----------
    estimator : tagger, Pipeline or search
    X : list of sentences
    y : list of lists of labels
    groups, cv, n_jobs, params
        As in :func:`sklearn.model_selection.cross_val_predict`. Each sentence must be
        in exactly one test fold.

    Returns
    -------
    object array of shape (n_sentences,)
        An array of shape (n_tokens, n_classes) for each sentence. The columns are the
        sorted labels, as in ``classes_`` after a fit on all of `y`. A label that a fold
        never saw has probability zero there.

    Examples
    --------
    >>> from skseq.datasets import make_ner
    >>> from skseq.taggers import HMMTagger
    >>> X, y = make_ner(50, random_state=0)
    >>> cross_val_marginals(HMMTagger(), X, y)[0].shape == (len(X[0]), 7)
    True
    """
    X, y = list_rows(X, "X"), list_rows(y, "y")
    folds = fit_folds(
        estimator, X, y, groups=groups, cv=cv, n_jobs=n_jobs, params=params
    )
    classes = np.unique(np.concatenate([model.classes_ for model, _ in folds]))
    marginals = {}
    for model, test in folds:
        columns = np.searchsorted(classes, model.classes_)
        predicted = model.predict_proba([X[s] for s in test])
        for s, rows in zip(test, predicted, strict=True):
            marginals[s] = np.zeros((len(rows), len(classes)))
            marginals[s][:, columns] = rows
    return ragged(marginals[s] for s in range(len(X)))
