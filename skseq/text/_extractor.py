"""Spans in raw strings."""

import re
import warnings
from collections.abc import Collection, Mapping
from dataclasses import KW_ONLY, dataclass
from itertools import chain
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._data import (
    LINE_BREAK,
    check_strings,
    check_tokenizer,
    list_rows,
    ragged,
    split_ragged,
    with_marks_of,
)
from .._meta import as_input_for, fit_wrapped, innermost
from .._utils import Array, Probability, check_parameters, gc_paused, inherit_docs
from ..base import RemembersColumns
from ..spans import TextSpan
from ..spans._tags import Triple, check_spans, trim_spans
from ..taggers import BaseTagger
from ._alignment import Adjustment, Alignment, Tagging, tag_tokens
from ._decoding import Merging, find_spans
from ._fitted import reads_line_breaks, span_types, tokenizer_for
from ._inner import (
    WrapsTagger,
    ends_in_tagger,
    span_f1,
    starts_warm,
    tagger_to_fit,
    text_blocks,
)
from ._rules import Rules, check_rules
from ._tokens import Layout, TextTokens

#: Characters to tokenize at a time.
_BLOCK = 2**21


@inherit_docs()
@dataclass(repr=False, eq=False)
class SpanExtractor(RemembersColumns, WrapsTagger):
    """Find labelled spans in raw strings, with any tagger.

    `X` is strings, and `y` has a list of ``(start, end, label)`` for each. Offsets count
    characters, as Python's slices do. White space at a span's ends is ignored.

    The training data decides the rest. Tokens are cut wherever its spans show that a
    boundary can fall, as in "10kg". Its line breaks become tokens, and no span crosses an
    empty line unless one of its own does. If its spans nest or overlap, a tagger is fitted
    for each layer of them.

    Parameters
    ----------
    tagger : tagger, Pipeline, search or None
        By default :class:`~skseq.taggers.CRFTagger`. Clones are fitted, on IOB2 tags.
    threshold
        Leave out spans that are less probable. Changing it needs no new fit.
    tokenizer : "char", "jieba", compiled pattern, fitted WordSegmenter, function or None
        By default, runs of letters and digits stay whole, while punctuation, emoji and each
        Chinese character stand alone. Any other must give substrings of the text, in order.
    rules : mapping from str to lists of terms and compiled patterns, or None
        What is always tagged with each label, with probability 1; the tagger decodes around
        it. A term matches whole words, in any letter case unless it has a capital. Changing
        the rules needs no new fit.

    Attributes
    ----------
    tagger_ : tagger, Pipeline or search
        The fitted clone, which finds the outermost spans.
    inner_taggers_ : list
        One for each further layer of spans, from the innermost. Empty if none overlap.
    classes_ : ndarray
        The labels of the training spans, sorted.
    adjustments_ : list of :class:`Adjustment`
        The training spans that could not be learned as they are, such as blank ones.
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
    >>> [(span.text, span.start, span.label) for span in spans]
    [('Ada', 2, 'PER'), ('北京', 15, 'LOC')]
    """

    tagger: Any = None
    _: KW_ONLY
    threshold: Probability = 0.0
    tokenizer: Any = None
    rules: Mapping[str, Collection[str | re.Pattern[str]]] | None = None

    _shared = ("tokenizer", "rules")
    __metadata_request__fit = {"X_val": True, "y_val": True}  # noqa: RUF012

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        return tags

    @classmethod
    def from_tagger(cls, fitted: Any, **parameters: Any) -> Self:
        """Put a tagger that was fitted on tokens to work on raw text.

        Parameters
        ----------
        fitted : fitted tagger, Pipeline or search
            Its labels must mark spans, in any scheme.
        **parameters
            `threshold`, `rules` and `tokenizer`. The default tokenizer keeps "U.S.", "3.5"
            and "well-known" whole, splits off "'s" and each Chinese character, as most corpora
            do. It is "char" where the tagger's vocabulary shows characters; Chinese words need
            a segmenter.

        Returns
        -------
        SpanExtractor
            Fitted.
        """
        last = innermost(fitted)
        if not isinstance(last, BaseTagger):
            raise TypeError(f"from_tagger needs a skseq tagger; got {last!r}.")
        check_is_fitted(last, "states_")
        if last.scheme_ is None:
            raise ValueError(
                "This tagger's labels mark no spans: scheme_ is None. Fit it with tags such as "
                "'B-PER', or with label_names."
            )
        if "tokenizer" not in parameters:
            parameters["tokenizer"] = tokenizer_for(last)
        extractor = cls(fitted, **parameters)
        check_tokenizer(extractor.tokenizer)
        layout = Layout(breaks=[LINE_BREAK] * reads_line_breaks(last))
        extractor._set_taggers([fitted], layout, Tagging([], set(), []))
        extractor._learn_columns([])
        try:
            extractor.predict(["a"])
        except ValueError as error:
            raise ValueError(
                f"This tagger cannot tag the words of raw text: {error}"
            ) from error
        return extractor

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
        check_rules(self.rules)
        tagger = tagger_to_fit(self)
        continues = starts_warm(self, tagger)
        texts, given, spans = _check_data(X, y := list_rows(y, "y"), "")
        tokens = TextTokens.of(texts, self.tokenizer)
        layout = (self._layout_ if continues else Layout()).extended(
            texts, tokens, spans
        )
        tokens, _ = layout.apply(texts, tokens)
        tagging = tag_tokens(tokens, given, spans)
        if not continues and not any(
            tag != "O" for row in tagging.layer(0) for tag in row
        ):
            raise ValueError("y has no span to learn from.")
        earlier = [self.tagger_, *self.inner_taggers_] if continues else []
        if continues:
            tagging.overlaps.update(self._merging_.overlaps)

        validation = None
        if X_val is not None or y_val is not None:
            validation = self._tag(layout, X_val, y_val, "_val")
        taggers = []
        for k in range(max(len(tagging.layers), len(earlier))):
            if k:  # in a warm start, a new layer goes on from the last
                tagger = tagger_to_fit(self, earlier[: k + 1][-1:])
            options = {} if sample_weight is None else {"sample_weight": sample_weight}
            if validation is not None:
                options["X_val"] = as_input_for(tagger, validation[0].sentences)
                options["y_val"] = validation[1].layer(k)
            sentences = as_input_for(tagger, tokens.sentences)
            tags = with_marks_of(y, tagging.layer(k))
            taggers.append(fit_wrapped(tagger, sentences, tags, options))
        self._set_taggers(taggers, layout, tagging)
        self._learn_columns(X)
        if adjustments := tagging.adjustments:
            row, span, reason, _ = adjustments[0]
            warnings.warn(
                f"{len(adjustments)} span(s) could not be learned as they are. The first is "
                f"{span} in X[{row}], for the reason {reason!r}; adjustments_ lists them all.",
                stacklevel=2,
            )
        return self

    def _set_taggers(
        self, taggers: list[Any], layout: Layout, tagging: Tagging
    ) -> None:
        self.tagger_, *self.inner_taggers_ = taggers
        self._layout_: Layout = layout
        self._merging_: Merging = Merging(sorted(tagging.overlaps))
        self.adjustments_: list[Adjustment] = tagging.adjustments
        self.classes_ = ragged(sorted(set().union(*map(span_types, taggers))))

    def _is_consistent(self) -> bool:
        return all(
            ends_in_tagger(model, lambda tagger: tagger.scheme_ is not None)
            for model in [self.tagger_, *self.inner_taggers_]
        )

    def _tag(
        self, layout: Layout, X: Any, y: Any, suffix: str
    ) -> tuple[TextTokens, Tagging]:
        texts, given, spans = _check_data(X, y, suffix)
        tokens, _ = layout.apply(texts, TextTokens.of(texts, self.tokenizer))
        return tokens, tag_tokens(tokens, given, spans)

    def align(self, X: Any, y: Any = None) -> Alignment:
        """The tokens that the taggers see, and the tags that these spans give them.

        Parameters
        ----------
        X : list of str
        y : list of lists of (start, end, label), default=None

        Returns
        -------
        Alignment
            Without `y`, every tag is "O".
        """
        check_is_fitted(self)
        self._check_columns(X)
        X = check_strings(X)
        tokens, tagging = self._tag(
            self._layout_, X, [[]] * len(X) if y is None else y, ""
        )
        shifts = np.repeat(tokens.origins[:-1], np.diff(tokens.offsets))
        bounds = np.sort([tokens.starts, tokens.ends], axis=0) - shifts
        return Alignment(
            split_ragged(tokens.words.unpack(), tokens.offsets),
            split_ragged(list(zip(*bounds.tolist(), strict=True)), tokens.offsets),
            list(map(tagging.layer, range(1 + len(self.inner_taggers_)))),
        )

    def predict(self, X: Any) -> Array:
        """The spans of each string, by their starts, and outer before inner.

        Parameters
        ----------
        X : list of str

        Returns
        -------
        object array of shape (n_texts,)
            A list of :class:`~skseq.spans.TextSpan` for each, whose offsets index the string.
        """
        if "tagger_" not in vars(self):  # the full check is slow for one text
            check_is_fitted(self)
        check_parameters(self)
        self._check_columns(X)
        blocks, rules = text_blocks(check_strings(X), _BLOCK), check_rules(self.rules)
        with gc_paused():
            return ragged(chain.from_iterable(self._find(b, rules) for b in blocks))

    def _find(self, texts: list[str], rules: Rules | None) -> list[list[TextSpan]]:
        tokens = TextTokens.of(texts, self.tokenizer)
        matches = None if rules is None else rules.find(texts)
        edges = None if matches is None else np.concatenate(tokens.bounds_of(matches))
        tokens, barriers = self._layout_.apply(texts, tokens, edges)
        taggers = [self.tagger_, *self.inner_taggers_]
        return find_spans(
            taggers, self._merging_, texts, tokens, barriers, matches, self.threshold
        )

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """F1 of the spans: one is right if its offsets and label all are.

        White space at a true span's ends is ignored.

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
        texts, _, true = _check_data(X, y, "")
        return span_f1(true, check_spans(self.predict(texts)), sample_weight)


def _check_data(
    X: Any, y: Any, suffix: str
) -> tuple[list[str], list[list[Triple]], list[list[Triple]]]:
    """The texts, their spans, and those without white space at their ends."""
    texts = check_strings(X, f"X{suffix}")
    spans = check_spans(y, f"y{suffix}", list(map(len, texts)))
    return texts, spans, list(map(trim_spans, texts, spans))
