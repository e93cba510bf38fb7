"""What SpanExtractor and WordSegmenter share, above all the handling of their tagger."""

import copy
from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone

from .._meta import innermost
from .._utils import check_sample_weight, offsets_of, split_by_size
from ..base import SharesParameters
from ..spans._tags import count_matches
from ..taggers import BaseTagger, CRFTagger

#: The parameters that say how a tagger predicts, and need no refit.
_PREDICTION_PARAMETERS = "device", "n_threads", "precision"


class WrapsTagger(SharesParameters, BaseEstimator):
    """An estimator that fits copies of its `tagger`."""

    tagger: Any

    def set_params(self, **params: Any) -> Self:
        """Set parameters. The tagger's device, threads and precision apply without a refit.

        Returns
        -------
        self
        """
        super().set_params(**params)
        fitted = [getattr(self, "tagger_", None), *getattr(self, "inner_taggers_", [])]
        for key, value in params.items():
            name = key.rpartition("__")[2]
            if key.startswith("tagger__") and name in _PREDICTION_PARAMETERS:
                given = getattr(innermost(self.tagger), name, None)
                for tagger in map(innermost, fitted):
                    if given is value and hasattr(tagger, name):  # not another step's
                        tagger.set_params(**{name: value})
        return self


def ends_in_tagger(model: Any, is_valid: Callable[[BaseTagger], bool]) -> bool:
    """Whether a loaded ``tagger_`` is fitted and valid. Other libraries' are not checked."""
    last = innermost(model)
    if isinstance(last, BaseTagger):
        return hasattr(last, "states_") and is_valid(last)
    return hasattr(type(last), "predict")


def starts_warm(owner: Any, tagger: Any) -> bool:
    """Whether this result of `tagger_to_fit` continues the owner's last fit."""
    return hasattr(tagger, "classes_") and hasattr(owner, "tagger_")


def text_blocks(texts: list[str], size: int) -> Iterator[list[str]]:
    """The texts, about `size` characters at a time."""
    offsets = offsets_of(np.fromiter(map(len, texts), np.int64, len(texts)))
    return (texts[first:stop] for first, stop in split_by_size(offsets, size))


def span_f1(true: list[Any], predicted: list[Any], sample_weight: Any) -> float:
    """Micro-averaged F1 of checked spans."""
    weights = check_sample_weight(sample_weight, len(true))
    return float(count_matches(true, predicted, weights).pooled().measures()[2, 0])


def tagger_to_fit(owner: Any, fitted: list[Any] | None = None) -> Any:
    """A clone of the owner's `tagger`, or a copy of a fitted one if it starts warm.

    That is the one in `fitted`, if it has one; by default the owner's ``tagger_``.
    """
    if fitted is None:
        fitted = [owner.tagger_] if hasattr(owner, "tagger_") else []
    if owner.tagger is None:
        return CRFTagger()
    if not hasattr(owner.tagger, "predict") or isinstance(owner.tagger, type):
        raise TypeError(
            f"tagger must be a tagger, or a Pipeline that ends in one; got {owner.tagger!r}."
        )
    parameters = owner.tagger.get_params()
    warm = any(value for key, value in parameters.items() if key.endswith("warm_start"))
    if not warm or not fitted:
        return clone(owner.tagger)
    plain = {
        k: v
        for k, v in parameters.items()
        if k != "steps" and not hasattr(v, "get_params")
    }
    return copy.deepcopy(fitted[0]).set_params(**plain)
