"""Leaving out what a model would learn nothing from."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import _safe_indexing

from .._data import near_copies
from .._features._terms import count_terms
from .._meta import any_in_sample, judge, read_words, strata_of
from .._utils import Array, check_number, check_sizes, draw_seed
from ..spans._tags import LabelNames
from ._base import RowSampler, judge_for

#: The shares of the data that have been looked at after each round.
_ROUNDS = 0.1, 0.2, 0.4, 0.7, 1.0, 1.0


@dataclass(repr=False, eq=False)
class RedundancySampler(RowSampler):
    """Thin out near-duplicates, and cases that the rest of the data already teaches.

    It goes through the shuffled data in a few rounds. Each round fits a model on what has
    been kept, and keeps the samples whose labels that model is not sure of. So how much is
    left out depends on the data: little, if little is redundant.

    Parameters
    ----------
    estimator : tagger or classifier, default=None
        That model. By default :class:`~skseq.taggers.CRFTagger` or
        :class:`~skseq.classifiers.RetrievalClassifier`, or for pairs a CNN.
    confidence : float, default=0.98
        A sample is redundant if each of its labels gets this probability. Lower drops more.
    similarity : float, default=0.8
        Samples that share this much of their words and word pairs are near-duplicates. Only
        one of those is let in at a time.
    min_count : int, default=20
        This many samples of each class are always kept, or all that it has. A sentence's
        class is its rarest span type.
    label_names : mapping or list, default=None
        The tag that each integer or home-made label stands for.
    random_state : int, RandomState or None, default=None

    Attributes
    ----------
    sample_indices_ : ndarray
        The rows that were kept, in order.

    Examples
    --------
    >>> X, y = ["thank you"] * 500 + ["my card is lost"], ["thanks"] * 500 + ["card"]
    >>> X, y = RedundancySampler(random_state=0).fit_resample(X, y)
    >>> len(X) < 50, "card" in y
    (True, True)
    """

    estimator: Any = None
    _: KW_ONLY
    confidence: float = 0.98
    similarity: float = 0.8
    min_count: int = 20
    label_names: LabelNames = None
    random_state: Any = None

    def _choose(self, X: Any, y: Any) -> Array:
        for name in "confidence", "similarity":
            check_number(getattr(self, name), name, 0, most=1, strict=True)
        check_sizes(self, "min_count")
        strata = np.unique(strata_of(y, self.label_names), return_inverse=True)[1]
        terms = count_terms(read_words(X))
        model = judge_for(self.estimator, X, y, self.label_names)
        order = np.random.default_rng(draw_seed(self.random_state)).permutation(
            len(strata)
        )

        def distinct(rows: Array) -> Array:
            """Those that are not near-copies of an earlier one of their class."""
            later, earlier, _ = near_copies(
                terms[rows], terms[rows], self.similarity, 50
            )
            copied = (earlier < later) & (strata[rows[earlier]] == strata[rows[later]])
            return np.delete(rows, later[copied])

        kept = np.zeros(len(strata), bool)
        kept[distinct(order[: int(_ROUNDS[0] * len(order))])] = True
        by_class = order[np.argsort(strata[order], kind="stable")]
        ranks = np.arange(len(order)) - np.searchsorted(
            strata[by_class], strata[by_class]
        )
        kept[by_class[ranks < self.min_count]] = True
        for done, share in enumerate(_ROUNDS[1:], 2):
            waiting = order[: int(share * len(order))]
            if len(waiting := waiting[~kept[waiting]]):
                rows = np.flatnonzero(kept)
                fitted = clone(model).fit(
                    _safe_indexing(X, rows), _safe_indexing(y, rows)
                )
                verdict = judge(fitted, X, y, waiting)
                unsure = waiting[
                    any_in_sample(
                        ~(verdict.support >= self.confidence), verdict.offsets
                    )
                ]
                # What is still unsure at the end stays, even if it is nearly a copy.
                kept[unsure if done == len(_ROUNDS) else distinct(unsure)] = True
        return np.flatnonzero(kept)
