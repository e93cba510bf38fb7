"""Scores over spans and tokens, and their scorers."""

from typing import Any, Literal

import numpy as np
from sklearn.metrics import make_scorer

from .._data import Labels, check_labels, list_rows
from .._utils import Array, check_sample_weight, checked
from ..spans._tags import (
    LabelNames,
    SpanCounts,
    are_spans,
    check_scheme,
    count_matches,
    count_spans,
    resolve_scheme,
    token_accuracy,
)
from ._comparison import (
    Comparison,
    FlatSpans,
    check_label_types,
    check_span_lists,
    compare,
    span_tags,
)
from ._matching import maximum_matches


def _check_pair(
    y_true: Any, y_pred: Any, sample_weight: Any
) -> tuple[Labels, Labels, Array]:
    true = check_labels(y_true, "y_true")
    predicted = check_labels(y_pred, "y_pred", ("y_true", true.offsets))
    check_label_types(true.values + predicted.values)
    return true, predicted, check_sample_weight(sample_weight, len(true.offsets) - 1)


def _count_overlaps(both: Comparison, weights: Array) -> SpanCounts:
    def total(spans: FlatSpans) -> Array:
        sums = np.bincount(
            spans.class_ids, weights[both.samples(spans)], len(both.classes)
        )
        return sums.astype(float)  # without spans, they are integers

    matched = both.predicted.take(maximum_matches(both) >= 0)
    return SpanCounts(both.classes, *map(total, (both.true, both.predicted, matched)))


@checked
def _count(
    y_true: Any,
    y_pred: Any,
    mode: Literal["conlleval", "strict", "overlap"] = "conlleval",
    scheme: str = "auto",
    label_names: LabelNames = None,
    sample_weight: Any = None,
) -> SpanCounts:
    scheme = check_scheme(scheme, also=("auto",))
    y_true, y_pred = list_rows(y_true, "y_true"), list_rows(y_pred, "y_pred")
    if mode == "overlap":
        both = compare(y_true, y_pred, label_names, scheme, spans_only=True)
        return _count_overlaps(both, check_sample_weight(sample_weight, len(y_true)))
    if are_spans(y_true, y_pred):
        spans = check_span_lists(y_true, y_pred)
        return count_matches(*spans, check_sample_weight(sample_weight, len(y_true)))
    true, predicted, weights = _check_pair(y_true, y_pred, sample_weight)
    true, predicted = span_tags(true, predicted, label_names, scheme)
    strict = resolve_scheme(true, scheme) if mode == "strict" else None
    if mode == "strict" and strict is None:
        raise ValueError("The scheme of y_true is unclear. Name it with scheme=.")
    return count_spans(true, predicted, weights, strict)


def _average(counts: SpanCounts, average: str) -> list[float]:
    """Precision, recall, F1 and support."""
    weights = counts.true if average == "weighted" else np.ones(len(counts.types))
    if average == "micro" or not weights.any():
        measures = counts.pooled().measures()[:, 0]
    else:
        measures = np.average(counts.measures(), axis=1, weights=weights)
    return [*measures.tolist(), float(counts.true.sum())]


@checked
def span_precision_recall_f1_support(
    y_true: Any,
    y_pred: Any,
    *,
    average: Literal["micro", "macro", "weighted"] | None = "micro",
    mode: Literal["conlleval", "strict", "overlap"] = "conlleval",
    scheme: str = "auto",
    label_names: LabelNames = None,
    sample_weight: Any = None,
) -> tuple[Any, Any, Any, Any]:
    """Compare spans: by default, one is right if its start, end and type all are.

    A ratio with nothing to divide by is 0.

    Parameters
    ----------
    y_true, y_pred : list of lists of labels, or of spans
        Span tags, or types without a prefix beside "O", which are read as IO. Labels that mark
        no spans, such as parts of speech, are refused. Spans are ``(start, end, label)``, and
        may nest or cross.
    average : {"micro", "macro", "weighted"} or None, default="micro"
        Pool all spans; take the mean over types; or weight that mean by support.
        None gives arrays, with one entry for each type in sorted order.
    mode : {"conlleval", "strict", "overlap"}, default="conlleval"
        How to read an illegal sequence such as ``O I-PER`` in IOB2: conlleval starts
        a span there, and strict mode counts none. "overlap" reads tags as conlleval does, and
        also credits a span that shares a token or a character with a true one of its type.
        Spans match one to one: exact matches first, then as many others as possible.
    scheme : str, default="auto"
        The scheme for strict mode; by default that of `y_true`. "IO" also admits types without
        a prefix where neither side has an "O".
    label_names : mapping or list, default=None
        The tag that each integer or custom label stands for.
    sample_weight : array of shape (n_sentences,), default=None

    Returns
    -------
    precision, recall, f1, support : float or array

    Examples
    --------
    >>> span_precision_recall_f1_support([["B-PER", "O"]], [["B-PER", "O"]])
    (1.0, 1.0, 1.0, 1.0)
    """
    counts = _count(y_true, y_pred, mode, scheme, label_names, sample_weight)
    precision, recall, f1, support = (
        _average(counts, average) if average else [*counts.measures(), counts.true]
    )
    return precision, recall, f1, support


def span_precision_score(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, **options: Any
) -> Any:
    """The share of predicted spans that are right.

    The arguments are those of :func:`span_precision_recall_f1_support`.

    Examples
    --------
    >>> span_precision_score([["B-PER", "O"]], [["B-PER", "B-LOC"]])
    0.5
    """
    options["sample_weight"] = sample_weight
    return span_precision_recall_f1_support(y_true, y_pred, **options)[0]


def span_recall_score(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, **options: Any
) -> Any:
    """The share of true spans that are found.

    The arguments are those of :func:`span_precision_recall_f1_support`.

    Examples
    --------
    >>> span_recall_score([["B-PER", "B-LOC"]], [["B-PER", "O"]])
    0.5
    """
    options["sample_weight"] = sample_weight
    return span_precision_recall_f1_support(y_true, y_pred, **options)[1]


def span_f1_score(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, **options: Any
) -> Any:
    """The harmonic mean of span precision and recall.

    The arguments are those of :func:`span_precision_recall_f1_support`.

    Examples
    --------
    >>> span_f1_score([["B-PER", "O"]], [["I-PER", "O"]])
    1.0
    >>> span_f1_score([["B-PER", "O"]], [["I-PER", "O"]], mode="strict")
    0.0
    >>> span_f1_score([[(0, 8, "LOC")]], [[(4, 8, "LOC")]], mode="overlap")
    1.0
    """
    options["sample_weight"] = sample_weight
    return span_precision_recall_f1_support(y_true, y_pred, **options)[2]


def token_accuracy_score(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None
) -> float:
    """The share of tokens whose label is right.

    Parameters
    ----------
    y_true, y_pred : list of lists of labels
    sample_weight : array of shape (n_sentences,), default=None

    Examples
    --------
    >>> token_accuracy_score([["DET", "NOUN"], ["VERB", None]], [["DET", "NOUN"], ["X", "X"]])
    0.6666666666666666
    """
    return token_accuracy(*_check_pair(y_true, y_pred, sample_weight))


def span_classification_report(
    y_true: Any,
    y_pred: Any,
    *,
    digits: int = 3,
    output_dict: bool = False,
    **options: Any,
) -> Any:
    """Precision, recall, F1 and support for each span type, and their averages.

    Parameters
    ----------
    y_true, y_pred : list of lists of labels
    digits : int, default=3
    output_dict : bool, default=False
        Return ``{row: {column: value}}`` instead of text.
    **options
        `mode`, `scheme`, `label_names` and `sample_weight`, as in
        :func:`span_precision_recall_f1_support`.

    Examples
    --------
    >>> print(span_classification_report([["B-PER", "B-LOC"]], [["B-PER", "O"]]))
                  precision     recall   f1-score    support
    LOC               0.000      0.000      0.000          1
    PER               1.000      1.000      1.000          1
    micro avg         1.000      0.500      0.667          2
    macro avg         0.500      0.500      0.500          2
    weighted avg      0.500      0.500      0.500          2
    """
    counts = _count(y_true, y_pred, **options)
    by_type = np.vstack([counts.measures(), counts.true]).T.tolist()
    rows = dict(zip(counts.types, by_type, strict=True))
    for average in "micro", "macro", "weighted":
        rows[f"{average} avg"] = _average(counts, average)
    columns = ["precision", "recall", "f1-score", "support"]
    if output_dict:
        return {
            name: dict(zip(columns, row, strict=True)) for name, row in rows.items()
        }
    width = max(map(len, rows))
    lines = [" " * width + "".join(f"{column:>11}" for column in columns)]
    for name, (*measures, support) in rows.items():
        cells = "".join(f"{measure:>11.{digits}f}" for measure in measures)
        lines.append(f"{name or '(no type)':<{width}}{cells}{support:>11.9g}")
    return "\n".join(lines)


#: :func:`span_f1_score` as a ``scoring`` argument.
span_f1_scorer = make_scorer(span_f1_score)
#: The mean F1 of the span types, in which rare types count as much as common ones.
span_f1_macro_scorer = make_scorer(span_f1_score, average="macro")
#: :func:`span_precision_score` as a ``scoring`` argument.
span_precision_scorer = make_scorer(span_precision_score)
#: :func:`span_recall_score` as a ``scoring`` argument.
span_recall_scorer = make_scorer(span_recall_score)
#: :func:`token_accuracy_score` as a ``scoring`` argument.
token_accuracy_scorer = make_scorer(token_accuracy_score)
