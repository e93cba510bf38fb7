"""imbalanced-learn's random samplers, for sentences and lists of texts."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from .._meta import strata_of
from .._utils import Array, inherit_docs
from ..spans._tags import LabelNames
from ._base import RowSampler


@inherit_docs()
@dataclass(repr=False, eq=False)
class SequenceSampler(RowSampler):
    """Run a random sampler on sentences with tags, or on a plain list of texts.

    A text's class is its label. A sentence's class is its rarest span type, or "O" if it
    has none; without a scheme, its rarest label. A raw text with a list of spans counts as a
    sentence. The classes are the keys for a `sampling_strategy`.
    Balancing sentences does little to balance tokens.

    Parameters
    ----------
    sampler : RandomOverSampler, RandomUnderSampler or None
        By default a ``RandomOverSampler`` with a fixed seed. Its parameters are searchable as
        ``sampler__…``.

    See Also
    --------
    DifficultySampler : Repeats samples by their class's error rate.
    skseq.features.TextEmbedder : Gives vectors for SMOTE and other distance-based samplers.

    Examples
    --------
    >>> X = [["Ada"], ["Bob"], ["Paris"]]
    >>> SequenceSampler().fit_resample(X, [["B-PER"], ["B-PER"], ["B-LOC"]])[0]
    [['Ada'], ['Bob'], ['Paris'], ['Paris']]
    """

    sampler: Any = None
    _: KW_ONLY
    label_names: LabelNames = None

    def _choose(self, X: Any, y: Any) -> Array:
        sampler, strata = self._new_sampler(), strata_of(y, self.label_names)
        rows = np.arange(len(strata))
        if len(set(strata.tolist())) == 1:
            return rows
        return sampler.fit_resample(rows[:, None], strata)[0][:, 0]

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
