"""A score for another mix of classes than the test set has."""

import reprlib
from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

from .._utils import NonNegativeFloat, check_value, checked
from ..spans._tags import LabelNames, SpanCounts
from ._comparison import compare
from ._matching import exact_matches, shared_matches


@checked
def reweighted_score(
    y_true: Any,
    y_pred: Any,
    mix: Mapping[Any, float],
    *,
    average: Literal["micro", "macro"] = "micro",
    scheme: str | None = "auto",
    label_names: LabelNames = None,
) -> float:
    """The score to expect where the classes, or the span types, come in these shares.

    Each true text, token or span is weighted by its class's share in `mix` over its share in
    `y_true`. A prediction has the weight of its match in :func:`span_errors`, or else of the
    closest true span that it overlaps. One that overlaps none has the weight 1.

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
        The tag that each integer or custom label stands for.

    Examples
    --------
    >>> reweighted_score(["spam", "ham"], ["ham", "ham"], {"ham": 9, "spam": 1})
    0.9
    """
    if not hasattr(mix, "items"):
        raise TypeError(
            f"mix must map each class to its share; got {reprlib.repr(mix)}."
        )
    both, mix = compare(y_true, y_pred, label_names, scheme), dict(mix.items())
    for name, share in mix.items():
        check_value(share, f"mix[{name!r}]", NonNegativeFloat)
    counts = np.bincount(both.true.class_ids, minlength=len(both.classes))
    present = [name for name, count in zip(both.classes, counts, strict=True) if count]
    if missing := [name for name in present if name not in mix]:
        raise ValueError(
            f"mix lacks {reprlib.repr(missing)}. Give every class a share, if only 0."
        )
    if unknown := [name for name in mix if mix[name] and name not in present]:
        raise ValueError(
            f"y_true has no {reprlib.repr(unknown)} to score. Leave that out of mix."
        )
    shares = np.array([mix.get(name, 0) for name in both.classes], float)
    if not shares.any():
        raise ValueError("mix is zero for every class; one must be positive.")

    true_ids, predicted_ids = both.true.class_ids, both.predicted.class_ids
    weights = (shares / shares.sum() * counts.sum() / counts.clip(1))[true_ids]
    predicted = np.append(weights, 1)[shared_matches(both)]
    is_right = exact_matches(both) >= 0
    totals = SpanCounts(
        both.classes,
        np.bincount(true_ids, weights, len(counts)),
        np.bincount(predicted_ids, predicted, len(counts)),
        np.bincount(predicted_ids, predicted * is_right, len(counts)),
    )
    if average == "micro":
        return float(totals.pooled().measures()[2, 0])
    return float(totals.measures()[2, shares > 0].mean())
