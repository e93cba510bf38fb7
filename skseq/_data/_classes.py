"""One label for each text, and weights for the labels."""

import re
import reprlib
import warnings
from collections.abc import Callable, Collection, Mapping
from numbers import Real
from typing import Any

import numpy as np
from sklearn.utils import column_or_1d

from .._utils import Array, NonNegativeFloat, PositiveFloat, check_value
from ._labels import IGNORE_INDEX, IGNORED

#: With more labels than this, y is nearly always the wrong column.
MAX_LABELS = 4096


def check_classes(
    y: Any, n_texts: int, name: str = "y", known: Array | None = None
) -> tuple[Array, Array]:
    """As `encode_classes`, but refuse -100 where it seems to mark a missing label."""
    classes, codes = encode_classes(y, n_texts, name, known)
    negative = [c for c in classes.tolist() if re.match(r"-\d", str(c))]
    marks_missing = len(negative) == 1 and negative[0] in IGNORED
    if marks_missing and (known is None or negative[0] not in known):
        i = np.argmax(classes[codes] == negative[0])
        raise ValueError(
            f"{name}[{i}] is {negative[0]!r}, which marks a missing label. Drop an unlabelled "
            f"text; if {IGNORE_INDEX} is a class, give it another name."
        )
    return classes, codes


def encode_classes(
    y: Any, n_texts: int, name: str = "y", known: Array | None = None
) -> tuple[Array, Array]:
    """The sorted classes, with the `known` ones among them, and each label's index."""
    if y is None:
        raise ValueError(
            "This estimator requires y to be passed, but the target y is None."
        )
    labels = np.array(y, dtype=object) if isinstance(y, list | tuple) else np.asarray(y)
    if labels.ndim != 1 and labels.shape[1:] != (1,):
        raise ValueError(
            f"{name} has shape {labels.shape}, but y should be a 1d array with one label for each "
            "text. For several, use OneVsRestClassifier; for one on each token, a tagger."
        )
    labels = column_or_1d(labels, warn=True)
    if len(labels) != n_texts or not n_texts:
        raise ValueError(
            f"There are {n_texts} texts and {name} has {len(labels)} labels. Give one "
            "label for each text, and at least one text."
        )
    if labels.dtype.kind not in "biuU":
        labels = _check_values(labels, name)
    if known is not None and isinstance(known[0], str) != isinstance(labels[0], str):
        raise TypeError(
            f"{name}[0] is {labels[:1].tolist()[0]!r}, but the model's labels are like "
            f"{known[:1].tolist()[0]!r}. Use labels of that type."
        )
    classes = np.unique(labels if known is None else np.append(known, labels))
    if len(classes) > MAX_LABELS:
        raise ValueError(
            f"{name} has {len(classes):,} distinct labels; the limit is {MAX_LABELS:,}. Is it the "
            "right column?"
        )
    return classes, np.searchsorted(classes, labels)


def _check_values(labels: Array, name: str) -> Array:
    values = labels.tolist()
    are_text = isinstance(values[0], str)
    for i, value in enumerate(values):
        is_whole = isinstance(value, Real | np.bool_) and float(value).is_integer()
        if not (isinstance(value, str) if are_text else is_whole):
            raise ValueError(
                f"Unknown label type: {name}[{i}] is {reprlib.repr(value)}. Labels must be all "
                "strings or all whole numbers, neither continuous nor NaN; drop an unlabelled text."
            )
    return labels if are_text or labels.dtype != object else np.array(values)


def check_class_weight(
    class_weight: Any,
    known: Collection[Any],
    *,
    allow_zero: bool = False,
    is_invalid_key: Callable[[Any], bool] = lambda _: False,
) -> None:
    """Require None, "balanced", or weights for the `known` classes.

    A fold may lack a rare class. So an unknown key only gives a warning, unless
    `is_invalid_key` rejects it or it is a known key spelled another way.
    """
    if class_weight is None or (
        isinstance(class_weight, str) and class_weight == "balanced"
    ):
        return
    if not isinstance(class_weight, Mapping):
        raise ValueError(
            f"class_weight must be None, 'balanced' or a dict; got {class_weight!r}."
        )
    spellings = {str(label).casefold() for label in known}
    allowed = NonNegativeFloat if allow_zero else PositiveFloat
    for key, weight in class_weight.items():
        check_value(weight, f"class_weight[{key!r}]", allowed)
        if key in known:
            continue
        if is_invalid_key(key) or str(key).strip().casefold() in spellings:
            raise ValueError(
                f"class_weight has the key {key!r}, but its keys must be among "
                f"{reprlib.repr(sorted(known))}."
            )
        warnings.warn(f"class_weight has the key {key!r}, which y lacks.", stacklevel=4)
