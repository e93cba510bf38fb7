"""Spans in raw strings."""

import warnings
from bisect import bisect_left, bisect_right
from dataclasses import KW_ONLY, dataclass
from itertools import chain, pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from .._data import (
    Sentences,
    check_strings,
    check_tokenizer,
    locate_tokens,
    ragged,
    split_ragged,
)
from .._meta import as_input_for, fit_wrapped, predict_spans
from .._utils import (
    Array,
    Probability,
    check_parameters,
    inherit_docs,
    offsets_of,
)
from ..base import RemembersColumns, SharesParameters
from ..spans import Span, make_spans, spans_to_tags
from ..spans._tags import Triple, check_spans, trim_spans
from ._inner import ends_in_tagger, span_f1, starts_warm, tagger_to_fit, text_blocks

#: Characters to tokenize at a time.
_BLOCK = 2**21


class Adjustment(NamedTuple):
    """A training span that could not be learned as it was given."""

    #: The text's row in `X`.
    row: int
    #: The span as it was given.
    span: Triple
    #: "widened", "overlaps" or "blank".
    reason: str
    #: What was learned in its place, if anything.
    used: Triple | None


@inherit_docs()
@dataclass(repr=False, eq=False)
class SpanExtractor(SharesParameters, RemembersColumns, BaseEstimator):
    """Find labelled spans in raw strings, with any tagger.

    `X` is strings, and `y` has a list of ``(start, end, label)`` for each. Offsets count
    characters, as Python's slices do.

    A tagger labels whole tokens, once each. So a training span loses any white space at
    its ends, and is then widened to whole tokens. Of spans that overlap, the longest is
    kept, or else the first. One warning counts the spans that were widened or left out,
    and ``adjustments_`` lists them.

    Parameters
    ----------
    tagger : tagger, Pipeline, search or None
        By default :class:`~skseq.taggers.CRFTagger`. A clone is fitted, on IOB2 tags.
    threshold
        Leave out spans that are less probable. Changing it needs no new fit.
    tokenizer : "jieba", fitted WordSegmenter, function or None
        By default, runs of letters and digits stay whole, while punctuation, emoji and each
        Chinese character stand alone. Any other must give substrings of the text, in order.

    Attributes
    ----------
    tagger_ : tagger, Pipeline or search
        The fitted clone.
    classes_ : ndarray
        The labels of the training spans, sorted.
    adjustments_ : list of :class:`Adjustment`
        The training spans that were widened or left out.
    feature_names_in_ : ndarray of str
        The name of the column, after a fit on a table.

    See Also
    --------
    skseq.predict_spans : Spans by token position, for text that is already tokenized.
    WordSegmenter : Splits Chinese text into words.

    Examples
    --------
    >>> X = ["Ada lives in New York.", "李明住在北京。"]
    >>> y = [[(0, 3, "PER"), (13, 21, "LOC")], [(0, 2, "PER"), (4, 6, "LOC")]]
    >>> spans = SpanExtractor().fit(X, y).predict(["  Ada lives in 北京。"])[0]
    >>> [span[:3] for span in spans]
    [(2, 5, 'PER'), (15, 17, 'LOC')]
    """

    tagger: Any = None
    _: KW_ONLY
    threshold: Probability = 0.0
    tokenizer: Any = None

    _shared = ("tokenizer",)
    __metadata_request__fit = {"X_val": True, "y_val": True}  # noqa: RUF012

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        return tags

    def fit(
        self,
        X: Any,
        y: Any,
        *,
        sample_weight: Any = None,
        X_val: Any = None,
        y_val: Any = None,
    ) -> Self:
        """Learn from strings and their spans.

        Parameters
        ----------
        X : list of str
        y : list of lists of (start, end, label)
        sample_weight : array of shape (n_texts,), default=None
        X_val, y_val : default=None
            Validation data for the tagger.

        Returns
        -------
        self
        """
        check_parameters(self)
        check_tokenizer(self.tokenizer)
        tagger = tagger_to_fit(self)
        sentences, tags, adjustments = self._tag(tagger, X, y, "")
        continues = starts_warm(self, tagger)
        if not continues and not any(tag != "O" for row in tags for tag in row):
            raise ValueError("y has no span to learn from.")
        options = {} if sample_weight is None else {"sample_weight": sample_weight}
        if X_val is not None or y_val is not None:
            X_val, y_val, _ = self._tag(tagger, X_val, y_val, "_val")
            options |= {"X_val": X_val, "y_val": y_val}
        self.tagger_ = fit_wrapped(tagger, sentences, tags, options)
        types = {tag[2:] for tag in self.tagger_.classes_} - {""}
        self.classes_ = ragged(sorted(types))
        self.adjustments_ = adjustments
        self._learn_columns(X)
        if adjustments:
            widened = sum(a.used is not None for a in adjustments)
            row, span, *_ = adjustments[0]
            warnings.warn(
                f"{widened} span(s) were widened to whole tokens, and {len(adjustments) - widened} "
                f"that overlap a longer one or are blank were left out. The first is {span} in "
                f"X[{row}]; adjustments_ lists them all.",
                stacklevel=2,
            )
        return self

    def _is_consistent(self) -> bool:
        return ends_in_tagger(self.tagger_, lambda tagger: tagger.scheme_ is not None)

    def _tag(
        self, tagger: Any, X: Any, y: Any, suffix: str
    ) -> tuple[Any, list[list[str]], list[Adjustment]]:
        texts = check_strings(X, f"X{suffix}")
        spans = check_spans(y, f"y{suffix}", list(map(len, texts)))
        tokens = locate_tokens(texts, self.tokenizer)
        starts, ends = tokens.spans.T.tolist()
        tags: list[list[str]] = []
        adjustments: list[Adjustment] = []
        for row, (first, stop) in enumerate(pairwise(tokens.offsets.tolist())):
            kept, changed = _align(
                row, texts[row], spans[row], starts[first:stop], ends[first:stop]
            )
            tags.append(spans_to_tags(kept, stop - first, "IOB2"))
            adjustments += changed
        sentences = Sentences(tokens.words, tokens.offsets)
        return as_input_for(tagger, sentences), tags, adjustments

    def predict(self, X: Any) -> Array:
        """The spans of each string, in order.

        Parameters
        ----------
        X : list of str

        Returns
        -------
        object array of shape (n_texts,)
            A list of :class:`~skseq.spans.Span` for each, whose offsets index the string.
        """
        check_is_fitted(self)
        check_parameters(self)
        self._check_columns(X)
        blocks = text_blocks(check_strings(X), _BLOCK)
        return ragged(chain.from_iterable(map(self._find, blocks)))

    def _find(self, texts: list[str]) -> list[list[Span]]:
        tokens = locate_tokens(texts, self.tokenizer)
        sentences = Sentences(tokens.words, tokens.offsets)
        rows = predict_spans(self.tagger_, as_input_for(self.tagger_, sentences))
        if self.threshold:
            rows = [[s for s in row if s.probability >= self.threshold] for row in rows]
        counts = np.fromiter(map(len, rows), np.int64, len(rows))
        fields = list(chain.from_iterable(chain.from_iterable(rows)))
        shift = np.repeat(tokens.offsets[:-1], counts)
        starts = tokens.spans[shift + np.array(fields[::4], np.int64), 0].tolist()
        ends = tokens.spans[shift + np.array(fields[1::4], np.int64) - 1, 1].tolist()
        spans = make_spans(starts, ends, fields[2::4], fields[3::4])
        return split_ragged(spans, offsets_of(counts))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """F1 of the spans: one is right if its offsets and label all are.

        White space at a true span's ends is ignored. One that a tagger cannot give, because
        it overlaps another or splits a token, counts as missed.

        Parameters
        ----------
        X : list of str
        y : list of lists of (start, end, label)
        sample_weight : array of shape (n_texts,), default=None

        Returns
        -------
        float
        """
        check_is_fitted(self)
        self._check_columns(X)
        texts = check_strings(X)
        true = list(map(trim_spans, texts, check_spans(y, "y", list(map(len, texts)))))
        return span_f1(true, check_spans(self.predict(texts)), sample_weight)


def _align(
    row: int, text: str, spans: list[Triple], starts: list[int], ends: list[int]
) -> tuple[list[Triple], list[Adjustment]]:
    """The spans by token, and those that had to change."""
    kept, changed, taken = [], [], np.zeros(len(starts), bool)
    for span in sorted(spans, key=lambda span: span[0] - span[1]):
        start, end, label = trim_spans(text, [span])[0]
        first, stop = bisect_right(ends, start), bisect_left(starts, end)
        if first >= stop or text[start:end].isspace():
            changed.append(Adjustment(row, span, "blank", None))
        elif taken[first:stop].any():
            changed.append(Adjustment(row, span, "overlaps", None))
        else:
            taken[first:stop] = True
            kept.append((first, stop, label))
            if (used := (starts[first], ends[stop - 1], label)) != (start, end, label):
                changed.append(Adjustment(row, span, "widened", used))
    return kept, sorted(changed)
