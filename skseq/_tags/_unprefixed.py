"""Span types that come without a prefix, as ``O O PER PER O``. They are IO tags."""

from collections.abc import Iterable
from typing import Any

from .._data import Labels
from ._detect import infer_scheme
from ._names import LabelNames, check_label_names
from ._schemes import OUTSIDE, check_scheme, split_tag


def io_names(labels: Iterable[Any]) -> dict[Any, str]:
    """The IO tag of each of these types."""
    return {label: f"I-{label}" for label in labels if label != OUTSIDE}


def _could_be_types(labels: Labels) -> bool:
    types = [label for label in labels.values if label != OUTSIDE]
    return not all(map(split_tag, types)) and all(
        isinstance(label, str) and label and split_tag(f"I-{label}") for label in types
    )


def _outside_share(labels: Labels) -> float:
    """The share of "O", where it is the commonest label and the others could be types; else 0."""
    if OUTSIDE not in labels.values or not _could_be_types(labels):
        return 0
    counts = labels.counts()
    outside = counts[labels.values.index(OUTSIDE)]
    if (counts >= outside).sum() > 1 or infer_scheme(labels) is not None:
        return 0
    return float(outside / counts.sum())


def span_names(
    labels: Labels, label_names: LabelNames, scheme: Any = "auto", *others: Labels
) -> dict[Any, str]:
    """The given `label_names` or, for types without a prefix, their tags and the `others`'."""
    names, scheme = (
        check_label_names(label_names),
        check_scheme(scheme, also=("auto", None)),
    )
    if names:
        return names
    if scheme == "IO":
        has_prefixes = any(
            str(label).partition("-")[0] in ("B", "I") for label in labels.values
        )
        are_types = _could_be_types(labels) and not has_prefixes
    else:
        are_types = scheme == "auto" and _outside_share(labels) >= 0.5
    every = (label for part in (labels, *others) for label in part.values)
    return io_names(every) if are_types else {}


def require_clear(labels: Labels) -> None:
    """Refuse labels that may be types without a prefix, and may as well be plain classes."""
    if 0 < (share := _outside_share(labels)) < 0.5:
        raise ValueError(
            f"'O' is the commonest label, at {share:.0%}, but the others have no prefix such as "
            "'B-'. Pass scheme='IO' if they are types of spans, or scheme=None if they are plain "
            "classes."
        )
