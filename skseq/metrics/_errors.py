"""The categories of mistake in predicted spans."""

from typing import Any, NamedTuple

import numpy as np

from .._meta import are_sequences
from .._utils import Array
from ..spans._tags import LabelNames, Triple
from ._comparison import Comparison, FlatSpans, compare
from ._matching import closest_matches, unmatched


class SpanError(NamedTuple):
    """One mistake. A span is ``(start, end, label)``."""

    #: The sample's position.
    row: int
    true: Triple | None
    predicted: Triple | None


def _compare_spans(
    y_true: Any, y_pred: Any, label_names: LabelNames, scheme: str
) -> Comparison:
    if not are_sequences(y_true):
        raise ValueError(
            "y_true marks no spans: it has one label for each text. Use scikit-learn's "
            "confusion_matrix."
        )
    return compare(y_true, y_pred, label_names, scheme, spans_only=True)


def _mistakes(both: Comparison) -> dict[str, tuple[Array, Array]]:
    """For each category, the indices of the true and the predicted spans; -1 is none."""
    matches = closest_matches(both)
    missed, spurious = unmatched(both, matches)
    predicted = np.flatnonzero(matches >= 0)
    true = matches[predicted]
    equal = np.equal(both.true.take(true), both.predicted.take(predicted))
    same_bounds, right = equal[:2].all(axis=0), equal.all(axis=0)
    paired = {
        "right": right,
        "wrong type": same_bounds & ~right,
        "wrong boundary": ~same_bounds,
    }
    return {name: (true[flags], predicted[flags]) for name, flags in paired.items()} | {
        "missed": (missed, np.full_like(missed, -1)),
        "spurious": (np.full_like(spurious, -1), spurious),
    }


def span_errors(
    y_true: Any, y_pred: Any, *, scheme: str = "auto", label_names: LabelNames = None
) -> dict[str, list[SpanError]]:
    """The mistakes, by category.

    True and predicted spans are paired one to one, exact matches first. Then spans with the same
    bounds pair as "wrong type". Then spans that overlap pair as "wrong boundary": those of one
    type first, and by their intersection over union. The rest are "missed" or "spurious". So a
    span that is split in two gives one wrong boundary and one spurious span.

    Parameters
    ----------
    y_true, y_pred : list of lists of tags, or of spans
    scheme : str, default="auto"
        "IO" admits types without a prefix where neither side has an "O".
    label_names : mapping or list, default=None
        The tag that each integer or custom label stands for.

    Returns
    -------
    dict from those four names to lists of :class:`SpanError`

    Examples
    --------
    >>> span_errors([["B-PER", "I-PER"]], [["B-PER", "O"]])["wrong boundary"]
    [SpanError(row=0, true=(0, 2, 'PER'), predicted=(0, 1, 'PER'))]
    """
    both = _compare_spans(y_true, y_pred, label_names, scheme)

    def describe(spans: FlatSpans, i: int) -> tuple[int, Triple | None]:
        if i < 0:
            return -1, None
        row = int(np.searchsorted(both.offsets, spans.starts[i], side="right")) - 1
        start, stop = (int(edge[i] - both.offsets[row]) for edge in spans[:2])
        return row, (start, stop, both.classes[spans.class_ids[i]])

    def error(true: int, predicted: int) -> SpanError:
        a, first = describe(both.true, true)
        b, second = describe(both.predicted, predicted)
        return SpanError(max(a, b), first, second)

    return {
        name: sorted(map(error, *pairs), key=lambda e: (e.row, e.true or e.predicted))
        for name, pairs in _mistakes(both).items()
        if name != "right"
    }


def span_confusion_matrix(
    y_true: Any, y_pred: Any, *, scheme: str = "auto", label_names: LabelNames = None
) -> tuple[Array, list[str]]:
    """Counts of true types by predicted types, with the categories of :func:`span_errors`.

    The arguments are those of that function.

    Returns
    -------
    counts : int array of shape (n_types + 1, n_types + 2)
        Its last row is the spurious spans. Its last two columns are the wrong boundaries and
        the missed spans.
    types : list of str

    Examples
    --------
    >>> counts, types = span_confusion_matrix([["B-PER", "B-LOC"]], [["B-LOC", "O"]])
    >>> types, counts.tolist()
    (['LOC', 'PER'], [[0, 0, 0, 1], [1, 0, 0, 0], [0, 0, 0, 0]])
    """
    both = _compare_spans(y_true, y_pred, label_names, scheme)
    counts = np.zeros((len(both.classes) + 1, len(both.classes) + 2), int)
    rows = np.append(both.true.class_ids, -1)
    columns = np.append(both.predicted.class_ids, -1)
    for name, (true, predicted) in _mistakes(both).items():
        column = np.where(name == "wrong boundary", -2, columns[predicted])
        np.add.at(counts, (rows[true], column), 1)
    return counts, both.classes
