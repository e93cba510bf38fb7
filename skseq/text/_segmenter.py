"""Splitting text that has no spaces into words."""

import zlib
from collections.abc import Collection
from dataclasses import KW_ONLY, dataclass
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._data import (
    WORD,
    Columns,
    Sentences,
    Strings,
    Tokens,
    check_sentences,
    check_strings,
    ragged,
    split_ragged,
    tokenize,
)
from .._meta import as_input_for, fit_wrapped, unwrap
from .._utils import Array, inherit_docs, offsets_of
from ..spans._tags import word_spans
from ._inner import (
    WrapsTagger,
    ends_in_tagger,
    span_f1,
    starts_warm,
    tagger_to_fit,
    text_blocks,
)
from ._lexicon import Lexicon, check_words, dictionary_lexicon, lexicon_of
from ._runs import AlphanumericRuns

#: Lexicon features are computed out of fold, so the tagger also trains on unknown words.
_FOLDS = 10
#: Characters to segment at a time.
_BLOCK = 2**19
_Folds = tuple[Array, Array]


class _Segmented(NamedTuple):
    """Sentences by character, their words, and each word's first character."""

    characters: Sentences
    words: Strings
    starts: Array

    @classmethod
    def read(cls, X: Any, name: str) -> "_Segmented":
        # A word that holds white space counts as several, since `predict` always cuts there.
        rows = [" ".join(row).split() for row in _word_lists(X, name)]
        words = Strings.pack(*rows)
        characters, starts, _ = tokenize(words, runs=False)
        offsets = starts[offsets_of(list(map(len, rows)))]
        return cls(Sentences(characters, offsets, name=name), words, starts)

    def tags(self) -> list[list[str]]:
        cuts = np.zeros(self.characters.n_tokens + 1, int)
        cuts[self.starts] = 1
        tags = np.array(list("MEBS"))[2 * cuts[:-1] + cuts[1:]]
        return split_ragged(tags.tolist(), self.characters.offsets)


@inherit_docs()
@dataclass(repr=False, eq=False)
class WordSegmenter(WrapsTagger):
    """Split Chinese text into words, by tagging each character B, M, E or S.

    The words of a string are all of its characters, in order, but for white space, which
    always separates. A run of Latin letters, or of digits, is never cut. A fitted one can be
    the `tokenizer` of a classifier.

    Parameters
    ----------
    tagger : tagger, Pipeline, search or None
        By default :class:`~skseq.taggers.CRFTagger`. A clone is fitted.
    dictionary : list of str or None
        Your own terms, which always come out whole. From left to right, the longest wins.
        They can change without a refit.
    lexicon : bool or list of str
        Give the tagger features that mark matches of the training words, and of this list.
        Unlike the `dictionary`, they are only evidence, so a large general list is safe.

    Attributes
    ----------
    tagger_ : tagger, Pipeline or search
        The fitted clone.

    See Also
    --------
    SpanExtractor : Finds labelled spans in raw strings.

    References
    ----------
    Xue (2003). Chinese Word Segmentation as Character Tagging.

    Examples
    --------
    >>> sentences = [["我", "喜欢", "北京"], ["他", "喜欢", "上海"], ["北京", "很", "大"]]
    >>> segmenter = WordSegmenter(dictionary=["蓝瘦香菇"]).fit(sentences)
    >>> segmenter.predict(["他喜欢北京", "我蓝瘦香菇"]).tolist()
    [['他', '喜欢', '北京'], ['我', '蓝瘦香菇']]
    """

    tagger: Any = None
    _: KW_ONLY
    dictionary: Collection[str] | None = None
    lexicon: bool | Collection[str] = True

    _shared = ("dictionary", "lexicon")
    __metadata_request__fit = {"X_val": True}  # noqa: RUF012

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.string = False, True
        return tags

    def fit(
        self, X: Any, y: Any = None, *, sample_weight: Any = None, X_val: Any = None
    ) -> Self:
        """Learn from segmented sentences.

        Parameters
        ----------
        X : list of lists of words
        y : None
            The words are the labels.
        sample_weight : array of shape (n_sentences,), default=None
        X_val : list of lists of words, default=None
            Validation data for the tagger.

        Returns
        -------
        self
        """
        _refuse_labels(y)
        tagger, data = tagger_to_fit(self), _Segmented.read(X, "X")
        if not len(data.words):
            raise ValueError("X has no word to learn from.")
        dictionary_lexicon(self.dictionary)  # only to validate it
        continues = starts_warm(self, tagger)
        lexicon, folds = self._learn_lexicon(data, continues)
        options = {} if sample_weight is None else {"sample_weight": sample_weight}
        if X_val is not None:
            validation = _Segmented.read(X_val, "X_val")
            X_val = as_input_for(tagger, _with_features(validation.characters, lexicon))
            options |= {"X_val": X_val, "y_val": validation.tags()}
        sentences = as_input_for(
            tagger, _with_features(data.characters, lexicon, folds)
        )
        self.tagger_ = fit_wrapped(tagger, sentences, data.tags(), options)
        self._lexicon_: Lexicon | None = lexicon
        if not continues:
            self._runs_: AlphanumericRuns | None = AlphanumericRuns.learn(
                data.characters
            )
        return self

    def _is_consistent(self) -> bool:
        dictionary_lexicon(self.dictionary)  # raises for anything but words
        return ends_in_tagger(self.tagger_, lambda t: {*t.classes_} <= {*"BMES"})

    def _learn_lexicon(
        self, data: _Segmented, continues: bool
    ) -> tuple[Lexicon | None, _Folds | None]:
        """The lexicon, and the folds of its words and of the tokens; -1 is always matched."""
        is_flag = isinstance(self.lexicon, bool | np.bool_ | None)
        if is_flag and not self.lexicon:
            return None, None
        given = check_words(None if is_flag else self.lexicon, "lexicon")
        lexicon, word_ids = lexicon_of(Strings.concatenate([data.words, given]))
        text, offsets = data.characters.column(WORD), data.characters.offsets
        # A sentence's fold is its hash, so that copies of it fall in the same fold.
        chunks = np.split(text.data, text.offsets[offsets[1:-1]])
        by_sentence = [zlib.crc32(chunk.data) % _FOLDS for chunk in chunks]
        by_token = np.repeat(by_sentence, np.diff(offsets))
        folds = np.append(by_token[data.starts[:-1]], np.full(len(given), -1))
        by_word = np.empty(len(lexicon.keys), int)
        by_word[word_ids] = folds
        by_word[word_ids[by_word[word_ids] != folds]] = -1
        if continues and self._lexicon_ is not None:
            lexicon = lexicon.union(self._lexicon_)
            n_added = len(lexicon.keys) - len(by_word)
            by_word = np.pad(by_word, (0, n_added), constant_values=-1)
            by_word[np.isin(lexicon.keys, self._lexicon_.keys)] = -1
        return lexicon, (by_word, by_token)

    def predict(self, X: Any) -> Array:
        """The words of each string.

        Parameters
        ----------
        X : list of str

        Returns
        -------
        object array of shape (n_texts,)
            A list of words for each.
        """
        check_is_fitted(self, "tagger_")
        blocks = map(Strings.pack, text_blocks(check_strings(X), _BLOCK))
        dictionary = dictionary_lexicon(self.dictionary)
        return ragged(chain.from_iterable(self._segment(b, dictionary) for b in blocks))

    def _segment(self, texts: Strings, dictionary: Lexicon) -> list[list[str]]:
        tokens = tokenize(texts, runs=False)
        sentences = _with_features(
            Sentences(tokens.words, tokens.offsets), self._lexicon_
        )
        tagger, X = unwrap(self.tagger_, as_input_for(self.tagger_, sentences))
        forced = _forced_ends(dictionary, texts, tokens)
        constraints = None
        if (forced >= 0).any() and {*"BMES"} <= {*tagger.classes_}:
            choices = ragged([{"B", "M"}, {"E", "S"}, None])[forced]
            constraints = split_ragged(choices.tolist(), tokens.offsets)
        predicted = chain.from_iterable(tagger.predict(X, constraints))
        tags = np.frombuffer("".join(predicted).encode(), "S1")
        ends, gaps = (tags == b"E") | (tags == b"S"), _before_gaps(tokens)
        if self._runs_ is not None:
            self._runs_.correct(tokens.words, gaps, ends)
        ends = np.where(forced < 0, ends, forced > 0) | gaps

        kept = np.ones(len(tokens.words.data), bool)
        kept[tokens.words.offsets[1:] - 1] = ends  # the NULs between characters
        sizes = np.diff(tokens.words.offsets) - ~ends
        words = Strings(tokens.words.data[kept], np.append(0, sizes.cumsum()[ends]))
        return split_ragged(words.unpack(), offsets_of(ends)[tokens.offsets])

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Word F1, when each sentence's words are run together and split again.

        Parameters
        ----------
        X : list of lists of words
        y : None
        sample_weight : array of shape (n_sentences,), default=None

        Returns
        -------
        float
        """
        _refuse_labels(y)
        true = _word_lists(X, "X")
        predicted = map(word_spans, self.predict(list(map("".join, true))))
        return span_f1(list(map(word_spans, true)), list(predicted), sample_weight)


def _word_lists(X: Any, name: str) -> list[list[str]]:
    sentences = check_sentences(X, name)
    return split_ragged(sentences.column(WORD).unpack(), sentences.offsets)


def _refuse_labels(y: Any) -> None:
    if y is not None:
        raise TypeError(
            "WordSegmenter takes no y. Give X as lists of words, as in [['北京', '很', '大']]."
        )


def _forced_ends(dictionary: Lexicon, texts: Strings, tokens: Tokens) -> Array:
    """For each character, 1 if the dictionary ends a word there, 0 if it forbids it, or -1."""
    forced = np.full(len(tokens.words), -1, np.int8)
    if not dictionary.lengths:
        return forced
    # A term must neither cross white space nor cut a run of letters.
    gaps, runs = offsets_of(_before_gaps(tokens)), tokenize(texts).words
    bounds = [s.offsets - np.arange(len(s) + 1) for s in (tokens.words, runs)]
    is_edge, longest = np.isin(bounds[0], bounds[1]), np.zeros(len(forced), int)
    characters = Sentences(tokens.words, tokens.offsets)
    for length, starts, _ in dictionary.find(characters):
        has_no_gap = gaps[starts] == gaps[starts + length - 1]
        whole = is_edge[starts] & is_edge[starts + length] & has_no_gap
        longest[starts[whole]] = length
    stop = 0
    for start in np.flatnonzero(longest).tolist():
        if start >= stop:
            stop = start + longest[start]
            forced[start:stop] = 0
            forced[[start - 1, stop - 1]] = 1
    return forced


def _before_gaps(tokens: Tokens) -> Array:
    """Whether white space, or the text's end, follows each token."""
    gaps = tokens.spans[:, 1] != np.roll(tokens.spans[:, 0], -1)
    gaps[tokens.offsets[1:][tokens.offsets[1:] > 0] - 1] = True
    return gaps


def _with_features(
    characters: Sentences, lexicon: Lexicon | None, folds: _Folds | None = None
) -> Sentences:
    if lexicon is None:
        return characters
    return Columns.of(characters, lexicon.features(characters, folds))
