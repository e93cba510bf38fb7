"""The tagger, pipeline or search inside a text estimator."""

import copy
from collections.abc import Callable
from typing import Any

from sklearn.base import clone

from .._meta import innermost
from ..taggers import BaseTagger, CRFTagger


def ends_in_tagger(model: Any, suits: Callable[[BaseTagger], bool]) -> bool:
    """Whether a loaded ``tagger_`` is fitted and `suits` its owner, as far as that shows."""
    last = innermost(model)
    if isinstance(last, BaseTagger):
        return hasattr(last, "states_") and suits(last)
    return hasattr(type(last), "predict")


def starts_warm(owner: Any, tagger: Any) -> bool:
    """Whether this result of `tagger_to_fit` goes on from the owner's last fit."""
    return hasattr(tagger, "classes_") and hasattr(owner, "tagger_")


def tagger_to_fit(owner: Any) -> Any:
    """A clone of the owner's `tagger`, or a copy of the fitted one if it starts warm."""
    if owner.tagger is None:
        return CRFTagger()
    if not hasattr(owner.tagger, "predict") or isinstance(owner.tagger, type):
        raise TypeError(
            f"tagger must be a tagger, or a Pipeline that ends in one; got {owner.tagger!r}."
        )
    parameters = owner.tagger.get_params()
    warm = any(
        name.endswith("warm_start") and value for name, value in parameters.items()
    )
    if not warm or not hasattr(owner, "tagger_"):
        return clone(owner.tagger)
    plain = {
        k: v
        for k, v in parameters.items()
        if k != "steps" and not hasattr(v, "get_params")
    }
    return copy.deepcopy(owner.tagger_).set_params(**plain)
