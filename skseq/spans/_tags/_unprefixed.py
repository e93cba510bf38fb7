"""Span types that come without a prefix, as ``O O PER PER O``. They are IO tags.

The evidence needed to read labels that way depends on the caller:

- `fit` needs clear evidence, and raises where there is doubt: `span_names` and `check_unambiguous`.
- A tool with no `scheme` parameter takes the likelier reading: `likely_names`.
- A span metric already knows that there are spans: `declared_names`.
"""

from collections.abc import Iterable
from typing import Any

from ..._data import Labels
from ._detect import infer_scheme
from ._names import LabelNames, check_label_names
from ._schemes import OUTSIDE, check_scheme, split_tag


def io_names(labels: Iterable[Any]) -> dict[Any, str]:
    """The IO tag of each of these types."""
    return {label: f"I-{label}" for label in labels if label != OUTSIDE}


def _could_be_types(labels: Labels, scheme: str | None = "auto") -> bool:
    """Whether the labels fit no scheme or, where the `scheme` is IO, at least not its prefixes."""
    if scheme not in ("auto", "IO") or not all(
        isinstance(label, str) and label and split_tag(f"I-{label}")
        for label in labels.values
    ):
        return False
    prefixes = {label.partition("-")[0] for label in labels.values}
    if scheme == "IO" and prefixes.isdisjoint({"B", "I"}):
        return True
    return infer_scheme(labels) is None


def _outside_share(labels: Labels) -> float:
    """The share of "O", where it is the commonest label and the others could be types; else 0."""
    if OUTSIDE not in labels.values or not _could_be_types(labels):
        return 0
    counts = labels.counts()
    outside = counts[labels.values.index(OUTSIDE)]
    return 0 if (counts >= outside).sum() > 1 else float(outside / counts.sum())


def span_names(
    labels: Labels, label_names: LabelNames, scheme: Any = "auto"
) -> dict[Any, str]:
    """The given `label_names` or, for what are clearly types without a prefix, their tags."""
    scheme = check_scheme(scheme, also=("auto", None))
    if names := check_label_names(label_names):
        return names
    if scheme == "auto":
        are_types = _outside_share(labels) >= 0.5
    else:
        are_types = _could_be_types(labels, scheme)
    return io_names(labels.values) if are_types else {}


def likely_names(labels: Labels, label_names: LabelNames) -> dict[Any, str]:
    """As `span_names`, but it is enough that "O" is the commonest label."""
    return span_names(labels, label_names, "IO" if _outside_share(labels) else None)


def declared_names(
    true: Labels, predicted: Labels, label_names: LabelNames, scheme: str
) -> dict[Any, str]:
    """As `span_names`, for two labellings that are known to mark spans. One "O" is enough."""
    if names := check_label_names(label_names):
        return names
    every = true.values + predicted.values
    # Predictions may be illegal in any way, so they decide only where the truth has no span.
    evidence = true if set(true.values) - {OUTSIDE} else predicted
    # If "B-PER" is predicted, a true "PER" or "E-PER" is no type of its own.
    added = set(predicted.values) - set(true.values)
    types = {(split_tag(label) or ("", label))[1] for label in true.values}
    has_tags = any(f"{prefix}-{name}" in added for name in types for prefix in "BISU")
    are_types = (
        (scheme == "IO" or OUTSIDE in every)
        and _could_be_types(evidence, scheme)
        and not has_tags
    )
    return io_names(every) if are_types else {}


def check_unambiguous(labels: Labels) -> None:
    """Refuse labels that may be types without a prefix, and may as well be plain classes."""
    if 0 < (share := _outside_share(labels)) < 0.5:
        raise ValueError(
            f"'O' is the commonest label, at {share:.0%}, but the others have no prefix such as "
            "'B-'. Pass scheme='IO' if they are types of spans, or scheme=None if they are plain "
            "classes."
        )
