"""A score for another mix of classes than the test set has."""

import reprlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from .._utils import check_choice, check_number
from ..spans._tags import LabelNames, SpanCounts
from ._units import compare


def reweighted_score(
    y_true: Any,
    y_pred: Any,
    mix: Mapping[Any, float],
    *,
    average: str = "micro",
    scheme: str | None = "auto",
    label_names: LabelNames = None,
) -> float:
    """The score to expect where the classes, or the span types, come in these shares.

    Each true text, token or span is weighted by its class's share in `mix` over its share in
    `y_true`. A prediction has the weight of what it overlaps; a spurious span keeps its own.

    Parameters
    ----------
    y_true, y_pred : labels, or lists of labels or of spans
    mix : mapping
        A share or a count for every class in `y_true`.
    average : {"micro", "macro"}, default="micro"
        The first is accuracy, or span F1. The second is the mean F1 of the classes that have
        a share.
    scheme : str or None, default="auto"
        As for a tagger, whose ``scheme_`` you can pass: a scheme scores spans, and None tokens.
    label_names : mapping or list, default=None
        The tag that each integer or home-made label stands for.

    Examples
    --------
    >>> reweighted_score(["spam", "ham"], ["ham", "ham"], {"ham": 9, "spam": 1})
    0.9
    """
    check_choice(average, "average", ["micro", "macro"])
    if not hasattr(mix, "items"):
        raise TypeError(
            f"mix must map each class to its share; got {reprlib.repr(mix)}."
        )
    both, mix = compare(y_true, y_pred, label_names, scheme), dict(mix.items())
    for name, share in mix.items():
        check_number(share, f"mix[{name!r}]", 0)
    counts = np.bincount(both.true.kinds, minlength=len(both.classes))
    present = [name for name, count in zip(both.classes, counts, strict=True) if count]
    if missing := [name for name in present if name not in mix]:
        raise ValueError(
            f"mix lacks {reprlib.repr(missing)}. Give every class a share, if only 0."
        )
    if unknown := [
        name for name, share in mix.items() if share and name not in present
    ]:
        raise ValueError(
            f"y_true has no {reprlib.repr(unknown)} to score. Leave that out of mix."
        )
    shares = np.array([mix.get(name, 0) for name in both.classes], float)
    if not shares.any():
        raise ValueError("mix is zero for every class; one must be positive.")

    true = (shares / shares.sum() * counts.sum() / counts.clip(1))[both.true.kinds]
    predicted, right = np.append(true, 1)[both.nearest()], both.twins(typed=True) >= 0
    totals = SpanCounts(
        both.classes,
        np.bincount(both.true.kinds, true, len(counts)),
        *(
            np.bincount(both.predicted.kinds, w, len(counts))
            for w in (predicted, predicted * right)
        ),
    )
    f1 = (
        totals.pooled().measures()[2]
        if average == "micro"
        else totals.measures()[2, shares > 0]
    )
    return float(f1.mean())
