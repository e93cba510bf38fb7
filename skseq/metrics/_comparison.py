"""True and predicted labels of any level, as spans that can be matched.

Where labels mark no spans, each token, or each whole text, is a span of length one.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from .._data import (
    Labels,
    check_classes,
    check_labels,
    encode_classes,
    list_rows,
    ragged,
)
from .._meta import are_sequences
from .._utils import Array, offsets_of
from ..spans._tags import (
    LabelNames,
    are_spans,
    check_scheme,
    check_spans,
    check_unambiguous,
    declared_names,
    infer_scheme,
    name_labels,
    parse_for_scoring,
    require_tags,
    span_names,
)


class FlatSpans(NamedTuple):
    """Labelled spans, sorted by start. The samples lie end to end, as in `Comparison.offsets`."""

    starts: Array
    stops: Array
    class_ids: Array

    def take(self, ids: Array) -> "FlatSpans":
        """The spans at these indices."""
        return FlatSpans(*(field[ids] for field in self))


class Comparison(NamedTuple):
    """True and predicted spans, whose `class_ids` index the sorted `classes`.

    `level` is "spans", "characters" (spans in strings), "tokens" or "texts".
    """

    level: str
    offsets: Array
    classes: list[Any]
    true: FlatSpans
    predicted: FlatSpans

    def samples(self, spans: FlatSpans) -> Array:
        """The sample that each span lies in."""
        return np.searchsorted(self.offsets, spans.starts, side="right") - 1


def check_span_lists(y_true: list[Any], y_pred: list[Any]) -> tuple[Any, Any]:
    """Both sides' rows of ``(start, end, label)``."""
    if len(y_true) != len(y_pred):
        raise ValueError(f"y_true has {len(y_true)} rows but y_pred has {len(y_pred)}.")
    return check_spans(y_true, "y_true"), check_spans(y_pred, "y_pred")


def check_label_types(labels: Iterable[Any]) -> None:
    """Require the labels of both sides to be all strings or all integers."""
    if len({isinstance(label, str) for label in labels}) > 1:
        raise TypeError(
            "One of y_true and y_pred holds strings and the other integers."
        )


def span_tags(
    true: Labels, predicted: Labels, label_names: LabelNames, scheme: str
) -> tuple[Labels, Labels]:
    """The tags of two labellings that must mark spans."""
    names = declared_names(true, predicted, label_names, scheme)
    sides = name_labels(true, names), name_labels(predicted, names)
    for side in sides:
        require_tags(side, " If all are span types without a prefix, pass scheme='IO'.")
    return sides


def compare(
    y_true: Any,
    y_pred: Any,
    label_names: LabelNames,
    scheme: str | None,
    *,
    spans_only: bool = False,
) -> Comparison:
    """Read both sides, at any level. With `spans_only`, they must be spans or their tags."""
    scheme = check_scheme(scheme, also=("auto",) if spans_only else ("auto", None))
    if not spans_only and not are_sequences(y_true):
        level, offsets, sides = _texts(y_true, y_pred)
    elif are_spans(
        y_true := list_rows(y_true, "y_true"), y_pred := list_rows(y_pred, "y_pred")
    ):
        level, offsets, sides = _characters(y_true, y_pred)
    else:
        level, offsets, sides = _tokens(y_true, y_pred, label_names, scheme, spans_only)
    used = {names[k] for names, spans in sides for k in np.unique(spans.class_ids)}
    check_label_types(used)
    index = {name: k for k, name in enumerate(sorted(used))}
    true, predicted = (
        FlatSpans(starts, stops, np.array([index.get(n, -1) for n in names], int)[ids])
        for names, (starts, stops, ids) in sides
    )
    return Comparison(level, offsets, list(index), true, predicted)


#: The level, the offsets, and each side's own classes and spans.
_Read = tuple[str, Array, list[tuple[list[Any], FlatSpans]]]


def _texts(y_true: Any, y_pred: Any) -> _Read:
    offsets = np.arange(len(y_true) + 1)
    pairs = (
        check_classes(y_true, len(y_true), "y_true"),
        encode_classes(y_pred, len(y_true), "y_pred"),
    )
    sides = [(c.tolist(), FlatSpans(offsets[:-1], offsets[1:], k)) for c, k in pairs]
    return "texts", offsets, sides


def _characters(y_true: list[Any], y_pred: list[Any]) -> _Read:
    both = check_span_lists(y_true, y_pred)
    ends = [
        max((span[1] for span in a + b), default=0) for a, b in zip(*both, strict=True)
    ]
    offsets, sides = offsets_of(ends), []
    for rows in both:
        spans = [span for row in rows for span in row]
        bounds = np.array([span[:2] for span in spans], int).reshape(-1, 2).T
        bounds += np.repeat(offsets[:-1], list(map(len, rows)))
        names, ids = np.unique(ragged(span[2] for span in spans), return_inverse=True)
        sides.append((names.tolist(), FlatSpans(bounds[0], bounds[1], ids)))
    return "characters", offsets, sides


def _marks_spans(labels: Labels, label_names: LabelNames) -> bool:
    """Whether `fit` would find a scheme. Ambiguous labels raise the same error as there."""
    tags = name_labels(labels, span_names(labels, label_names))
    check_unambiguous(tags)
    return infer_scheme(tags) is not None


def _tokens(
    y_true: list[Any],
    y_pred: list[Any],
    label_names: LabelNames,
    scheme: str | None,
    spans_only: bool,
) -> _Read:
    true = check_labels(y_true, "y_true")
    predicted = check_labels(y_pred, "y_pred", ("y_true", true.offsets))
    sides = []
    if scheme is None or (
        scheme == "auto" and not spans_only and not _marks_spans(true, label_names)
    ):
        for side in true, predicted:
            labels = name_labels(side, label_names)
            at = np.flatnonzero((true.codes >= 0) & (labels.codes >= 0))
            sides.append((labels.values, FlatSpans(at, at + 1, labels.codes[at])))
        return "tokens", true.offsets, sides
    for reading in parse_for_scoring(*span_tags(true, predicted, label_names, scheme)):
        starts, stops = reading.spans()
        sides.append(
            (reading.types, FlatSpans(starts, stops, reading.type_ids[starts]))
        )
    return "spans", true.offsets, sides
