"""More of the classes that a model gets wrong."""

from dataclasses import KW_ONLY, dataclass
from typing import Annotated, Any

import numpy as np
from scipy import optimize
from sklearn.utils import _safe_indexing

from .._meta import (
    any_in_sample,
    are_sequences,
    fit_folds,
    given_labels,
    lineage_of,
    score_labels,
    strata_of,
    stratified_folds,
)
from .._utils import Array, Range, draw_seed, inherit_docs
from ..spans._tags import LabelNames
from ._base import RowSampler, make_estimator, refuse_span_lists

#: A class's error rate is smoothed with this many samples at the mean rate.
_SMOOTHING = 2


@inherit_docs()
@dataclass(repr=False, eq=False)
class DifficultySampler(RowSampler):
    """Repeat samples, so that each class's share follows its difficulty.

    A class's difficulty is its cross-validated error rate. A small class that is easy gains
    little, and no sample is left out. A sentence's class is its rarest span type, or "O",
    and the sentence is wrong if any of its labels is.

    Parameters
    ----------
    estimator : tagger, classifier or None
        The model to cross-validate. By default :class:`~skseq.taggers.CRFTagger` or
        :class:`~skseq.classifiers.RetrievalClassifier`, or for pairs a CNN.
    max_shift
        The largest factor by which a class's share is multiplied or divided. The number of
        rows grows by at most this factor.
    cv
        The number of folds.

    Attributes
    ----------
    difficulty_ : dict
        Each class's error rate.
    shares_ : dict
        Each class's share of the output.

    See Also
    --------
    SequenceSampler : Balances the classes by their counts alone.
    RedundancySampler : Leaves out the samples that add nothing.

    Examples
    --------
    >>> from skseq.datasets import make_messages
    >>> X, y = make_messages(300, weights=[20, 20, 20, 1], random_state=0)
    >>> sampler = DifficultySampler(random_state=0).fit(X, y)
    >>> round(sampler.shares_["repair"] / (y.count("repair") / len(y)))
    2
    """

    estimator: Any = None
    _: KW_ONLY
    max_shift: Annotated[float, Range(1)] = 2.0
    cv: Annotated[int, Range(2)] = 3
    label_names: LabelNames = None
    random_state: Any = None

    def _choose(self, X: Any, y: Any) -> Array:
        refuse_span_lists(self, X, y)
        classes, strata, counts = np.unique(
            strata_of(y, self.label_names), return_inverse=True, return_counts=True
        )
        rng = np.random.default_rng(draw_seed(self.random_state))
        wrong, lineage, folds = np.zeros(len(strata)), lineage_of(X, y), []
        if len(classes) > 1 and len(lineage.originals()) > 1:
            folds = list(stratified_folds(strata, lineage, self.cv, rng))
        if folds and all(_has_label(y, train) for train, _ in folds):
            model = make_estimator(self.estimator, X, y, self.label_names)
            for fitted, rows in fit_folds(model, X, y, cv=folds):
                scores = score_labels(fitted, X, y, rows)
                is_right = scores.given_probability > scores.alternative_probability
                wrong[rows] = any_in_sample(~is_right & scores.labelled, scores.offsets)
        mean = (wrong.sum() + 1) / (len(wrong) + 2)
        errors = np.bincount(strata, wrong) + _SMOOTHING * mean
        difficulty = errors / (counts + _SMOOTHING)
        priors = counts / counts.sum()
        shares = _bounded(difficulty, priors / self.max_shift, priors * self.max_shift)
        self.difficulty_ = dict(zip(classes.tolist(), difficulty.tolist(), strict=True))
        self.shares_ = dict(zip(classes.tolist(), shares.tolist(), strict=True))

        # Cycle through each class's shuffled samples, so that all are repeated about equally.
        wanted = np.rint(shares * (counts / shares).max()).astype(int)
        order = rng.permutation(len(strata))
        by_class = order[np.argsort(strata[order], kind="stable")]
        members = np.split(by_class, counts.cumsum()[:-1])
        return np.sort(np.concatenate(list(map(np.resize, members, wanted))))


def _has_label(y: Any, rows: Array) -> bool:
    """Whether a model could learn from these rows. Sentences may be empty or unlabelled."""
    return not are_sequences(y) or bool(given_labels(_safe_indexing(y, rows)).values)


def _bounded(sizes: Array, low: Array, high: Array) -> Array:
    """Shares in proportion to `sizes`, as far as their bounds allow."""
    if np.allclose(low, high):
        return low

    def excess(scale: float) -> float:
        return np.clip(scale * sizes, low, high).sum() - 1

    return np.clip(optimize.brentq(excess, 0, (high / sizes).max()) * sizes, low, high)
