"""Scores for tagged sequences, scorers for searches, and views of where a model fails.

scikit-learn's string scorers, such as ``"f1_macro"``, cannot read sequences. Pass one
of the scorers here, or leave ``scoring`` unset to use the tagger's own ``score``.

Tokens whose true label is None are left out. The span scores also take lists of
``(start, end, label)``, as :class:`~skseq.text.SpanExtractor` reads and predicts them.
"""

from ._errors import SpanError, span_confusion_matrix, span_errors
from ._overlap import Overlap, text_overlap
from ._reweighting import reweighted_score
from ._scores import (
    span_classification_report,
    span_f1_macro_scorer,
    span_f1_score,
    span_f1_scorer,
    span_precision_recall_f1_support,
    span_precision_score,
    span_precision_scorer,
    span_recall_score,
    span_recall_scorer,
    token_accuracy_score,
    token_accuracy_scorer,
)
from ._slices import Slice, Slices, slice_scores

__all__ = [
    "Overlap",
    "Slice",
    "Slices",
    "SpanError",
    "reweighted_score",
    "slice_scores",
    "span_classification_report",
    "span_confusion_matrix",
    "span_errors",
    "span_f1_macro_scorer",
    "span_f1_score",
    "span_f1_scorer",
    "span_precision_recall_f1_support",
    "span_precision_score",
    "span_precision_scorer",
    "span_recall_score",
    "span_recall_scorer",
    "text_overlap",
    "token_accuracy_score",
    "token_accuracy_scorer",
]
