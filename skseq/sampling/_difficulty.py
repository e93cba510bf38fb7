"""More of the classes that a model gets wrong."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from scipy import optimize

from .._meta import any_in_sample, deal, fit_folds, judge, lineage_of, strata_of
from .._utils import Array, check_number, draw_seed
from ..spans._tags import LabelNames
from ._base import RowSampler, judge_for

#: A class's error rate is smoothed with this many samples at the mean rate.
_SMOOTHING = 2


@dataclass(repr=False, eq=False)
class DifficultySampler(RowSampler):
    """Repeat samples, so that each class's share follows its difficulty.

    A class's difficulty is its cross-validated error rate. A small class that is easy gains
    little, and no sample is left out. A sentence's class is its rarest span type, or "O",
    and the sentence is wrong if any of its labels is.

    Parameters
    ----------
    estimator : tagger or classifier, default=None
        The model to cross-validate. By default :class:`~skseq.taggers.CRFTagger` or
        :class:`~skseq.classifiers.RetrievalClassifier`, or for pairs a CNN.
    max_shift : float, default=2.0
        No class's share is multiplied or divided by more. The number of rows grows by at
        most this factor.
    cv : int, default=3
        The number of folds.
    label_names : mapping or list, default=None
        The tag that each integer or home-made label stands for.
    random_state : int, RandomState or None, default=None

    Attributes
    ----------
    difficulty_, shares_ : dict
        Each class's error rate, and the share that it is given.
    sample_indices_ : ndarray
        The rows that were chosen.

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
    max_shift: float = 2.0
    cv: int = 3
    label_names: LabelNames = None
    random_state: Any = None

    def _choose(self, X: Any, y: Any) -> Array:
        check_number(self.max_shift, "max_shift", 1)
        check_number(self.cv, "cv", 2, integer=True)
        classes, strata, counts = np.unique(
            strata_of(y, self.label_names), return_inverse=True, return_counts=True
        )
        rng = np.random.default_rng(draw_seed(self.random_state))
        wrong, lineage = np.zeros(len(strata)), lineage_of(X, y)
        if len(classes) > 1 and len(lineage.originals()) > 1:
            model = judge_for(self.estimator, X, y, self.label_names)
            folds = deal(strata, lineage, self.cv, rng)
            for fitted, rows in fit_folds(model, X, y, cv=list(folds)):
                verdict = judge(fitted, X, y, rows)
                missed = ~(verdict.support > verdict.rival_support) & verdict.labelled
                wrong[rows] = any_in_sample(missed, verdict.offsets)
        mean = (wrong.sum() + 1) / (len(wrong) + 2)
        difficulty = (np.bincount(strata, wrong) + _SMOOTHING * mean) / (
            counts + _SMOOTHING
        )
        priors = counts / counts.sum()
        shares = _bounded(difficulty, priors / self.max_shift, priors * self.max_shift)
        self.difficulty_, self.shares_ = (
            dict(zip(classes.tolist(), values.tolist(), strict=True))
            for values in (difficulty, shares)
        )

        # A class goes round its shuffled samples, so that none is repeated much more.
        wanted = np.rint(shares * (counts / shares).max()).astype(int)
        order = rng.permutation(len(strata))
        members = np.split(
            order[np.argsort(strata[order], kind="stable")], counts.cumsum()[:-1]
        )
        return np.sort(np.concatenate(list(map(np.resize, members, wanted))))


def _bounded(sizes: Array, low: Array, high: Array) -> Array:
    """Shares in proportion to `sizes`, as far as their bounds allow."""
    if np.allclose(low, high):
        return low

    def excess(scale: float) -> float:
        return np.clip(scale * sizes, low, high).sum() - 1

    return np.clip(optimize.brentq(excess, 0, (high / sizes).max()) * sizes, low, high)
