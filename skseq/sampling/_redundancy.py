"""Leaving out what a model would learn nothing from."""

from dataclasses import KW_ONLY, dataclass
from typing import Annotated, Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import _safe_indexing

from .._data import near_copies
from .._features import count_terms
from .._meta import any_in_sample, sample_words, score_labels, strata_of
from .._utils import Array, PositiveInt, Range, draw_seed, inherit_docs
from ..spans._tags import LabelNames
from ._base import RowSampler, make_estimator, refuse_span_lists

#: The share of the data that has been seen after each round.
_ROUNDS = 0.1, 0.2, 0.4, 0.7, 1.0, 1.0


@inherit_docs()
@dataclass(repr=False, eq=False)
class RedundancySampler(RowSampler):
    """Thin out near-duplicates, and samples that a model of the others already gets right.

    It goes through the shuffled data in a few rounds. Each round fits a model on what has
    been kept, and keeps the samples whose labels that model is not sure of. So how much is
    left out depends on the data: little, if little is redundant.

    Parameters
    ----------
    estimator : tagger, classifier or None
        The model to fit in each round. By default :class:`~skseq.taggers.CRFTagger` or
        :class:`~skseq.classifiers.RetrievalClassifier`, or for pairs a CNN.
    confidence
        A sample is redundant if each of its labels gets this probability. Lower drops more.
    similarity
        Samples that share this much of their words and word pairs are near-duplicates. A
        round keeps only one of those.
    min_count
        This many samples of each class are always kept, or all that it has. A sentence's
        class is its rarest span type.

    See Also
    --------
    DifficultySampler : Repeats the samples of difficult classes.
    skseq.metrics.text_overlap : Finds near-duplicates between training and test data.

    Examples
    --------
    >>> X, y = ["thank you"] * 500 + ["my card is lost"], ["thanks"] * 500 + ["card"]
    >>> X, y = RedundancySampler(random_state=0).fit_resample(X, y)
    >>> len(X) < 50, "card" in y
    (True, True)
    """

    estimator: Any = None
    _: KW_ONLY
    confidence: Annotated[float, Range(0, 1, closed="right")] = 0.98
    similarity: Annotated[float, Range(0, 1, closed="right")] = 0.8
    min_count: PositiveInt = 20
    label_names: LabelNames = None
    random_state: Any = None

    def _choose(self, X: Any, y: Any) -> Array:
        refuse_span_lists(self, X, y)
        strata = np.unique(strata_of(y, self.label_names), return_inverse=True)[1]
        terms = count_terms(sample_words(X))
        model = make_estimator(self.estimator, X, y, self.label_names)
        rng = np.random.default_rng(draw_seed(self.random_state))
        order = rng.permutation(len(strata))

        def distinct(rows: Array) -> Array:
            """The rows that are not near-copies of an earlier one of their class."""
            counts = terms[rows]
            later, earlier, _ = near_copies(counts, counts, self.similarity, 50)
            copied = (earlier < later) & (strata[rows[earlier]] == strata[rows[later]])
            return np.delete(rows, later[copied])

        kept = np.zeros(len(strata), bool)
        kept[distinct(order[: int(_ROUNDS[0] * len(order))])] = True
        by_class = order[np.argsort(strata[order], kind="stable")]
        grouped = strata[by_class]
        ranks = np.arange(len(order)) - np.searchsorted(grouped, grouped)
        kept[by_class[ranks < self.min_count]] = True
        for done, share in enumerate(_ROUNDS[1:], 2):
            seen = order[: int(share * len(order))]
            if len(candidates := seen[~kept[seen]]):
                rows = np.flatnonzero(kept)
                train = _safe_indexing(X, rows), _safe_indexing(y, rows)
                scores = score_labels(clone(model).fit(*train), X, y, candidates)
                is_sure = scores.given_probability >= self.confidence
                unsure = candidates[any_in_sample(~is_sure, scores.offsets)]
                # The last round keeps every uncertain sample, even a near-copy.
                kept[unsure if done == len(_ROUNDS) else distinct(unsure)] = True
        return np.flatnonzero(kept)
