"""Splitting text that has no spaces into words."""

import reprlib
import zlib
from collections.abc import Collection
from dataclasses import KW_ONLY, dataclass
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator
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
from .._meta import fit_through, given_to, unwrap
from .._utils import Array, check_sample_weight, offsets_of, split_by_size
from ..base import SharesParameters
from ..spans._tags import count_matches, word_spans
from ._inner import ends_in_tagger, starts_warm, tagger_to_fit
from ._lexicon import Lexicon
from ._runs import Runs

#: In training, a word of one fold's sentences is unknown there unless another fold has it.
_FOLDS = 10
_BLOCK = 2**19


class _Segmented(NamedTuple):
    """Sentences by character, their words, and each word's first character."""

    characters: Sentences
    words: Strings
    starts: Array

    @classmethod
    def read(cls, X: Any, name: str) -> "_Segmented":
        given = check_sentences(X, name)
        # A word that holds white space counts as several, since `predict` always cuts there.
        rows = [
            " ".join(row).split()
            for row in split_ragged(given.column(WORD).unpack(), given.offsets)
        ]
        words = Strings.pack(*rows)
        characters, starts, _ = tokenize(words, runs=False)
        return cls(
            Sentences(characters, starts[offsets_of(list(map(len, rows)))], name=name),
            words,
            starts,
        )

    def tags(self) -> list[list[str]]:
        cuts = np.zeros(self.characters.n_tokens + 1, int)
        cuts[self.starts] = 1
        return split_ragged(
            np.array(list("MEBS"))[2 * cuts[:-1] + cuts[1:]].tolist(),
            self.characters.offsets,
        )


@dataclass(repr=False, eq=False)
class WordSegmenter(SharesParameters, BaseEstimator):
    """Split Chinese text into words, by tagging each character B, M, E or S.

    The words of a string are all of its characters, in order, but for white space, which
    always separates. A run of Latin letters, or of digits, is never cut. A fitted one can be
    the `tokenizer` of a classifier.

    Parameters
    ----------
    tagger : tagger, Pipeline or search, default=None
        By default :class:`~skseq.taggers.CRFTagger`. A clone is fitted.
    dictionary : list of str, default=None
        Your own terms, which always come out whole. From left to right, the longest wins.
    lexicon : bool or list of str, default=True
        Tell the tagger where training's words stand in the text, and those of this list.
        Unlike the `dictionary`, they are only evidence, so a large general list is safe.

    Attributes
    ----------
    tagger_ : the fitted clone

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
        dictionary = _lexicon_of(_check_words(self.dictionary, "dictionary"))[0]
        continues = starts_warm(self, tagger)
        lexicon, hidden = self._learn_lexicon(data, continues)
        options = {} if sample_weight is None else {"sample_weight": sample_weight}
        if X_val is not None:
            held = _Segmented.read(X_val, "X_val")
            options |= {
                "X_val": given_to(tagger, _describe(held.characters, lexicon)),
                "y_val": held.tags(),
            }
        sentences = given_to(tagger, _describe(data.characters, lexicon, hidden))
        self.tagger_ = fit_through(tagger, sentences, data.tags(), options)
        self._lexicon_: Lexicon | None = lexicon
        self._dictionary_ = dictionary
        if not continues:
            self._runs_: Runs | None = Runs.learn(data.characters)
        return self

    def _is_consistent(self) -> bool:
        return ends_in_tagger(self.tagger_, lambda own: {*own.classes_} <= {*"BMES"})

    def _learn_lexicon(
        self, data: _Segmented, continues: bool
    ) -> tuple[Lexicon | None, tuple[Array, Array] | None]:
        """The lexicon, and the folds in which to hide its words, lest they seem infallible."""
        if self.lexicon is False or self.lexicon is None:
            return None, None
        given = _check_words(None if self.lexicon is True else self.lexicon, "lexicon")
        lexicon, numbers = _lexicon_of(Strings.concatenate([data.words, given]))
        text, offsets = data.characters.column(WORD), data.characters.offsets
        # Folds go by content, so that copies of a sentence do not vouch for each other.
        by_sentence = [
            zlib.crc32(piece.data) % _FOLDS
            for piece in np.split(text.data, text.offsets[offsets[1:-1]])
        ]
        by_token = np.repeat(by_sentence, np.diff(offsets))
        folds = np.append(by_token[data.starts[:-1]], np.full(len(given), -1))
        by_word = np.empty(len(lexicon.keys), int)
        by_word[numbers] = folds
        by_word[numbers[by_word[numbers] != folds]] = -1
        if continues and self._lexicon_ is not None:
            lexicon = lexicon.plus(self._lexicon_)
            by_word = np.pad(
                by_word, (0, len(lexicon.keys) - len(by_word)), constant_values=-1
            )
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
        texts = check_strings(X)
        blocks = split_by_size(
            offsets_of(np.fromiter(map(len, texts), np.int64, len(texts))), _BLOCK
        )
        return ragged(
            chain.from_iterable(
                self._segment(Strings.pack(texts[first:stop])) for first, stop in blocks
            )
        )

    def _segment(self, texts: Strings) -> list[list[str]]:
        tokens = tokenize(texts, runs=False)
        sentences = _describe(Sentences(tokens.words, tokens.offsets), self._lexicon_)
        tagger, X = unwrap(self.tagger_, given_to(self.tagger_, sentences))
        # Whether a word ends at each character, where that is settled: 1 or 0, and else -1.
        settled = self._settle(texts, tokens)
        constraints = None
        if (settled >= 0).any() and {*"BMES"} <= {*tagger.classes_}:
            choices = ragged([{"B", "M"}, {"E", "S"}, None])[settled]
            constraints = split_ragged(choices.tolist(), tokens.offsets)
        tags = np.frombuffer(
            "".join(chain.from_iterable(tagger.predict(X, constraints))).encode(), "S1"
        )
        ends, gaps = (tags == b"E") | (tags == b"S"), _before_gaps(tokens)
        if self._runs_ is not None:
            self._runs_.correct(tokens.words, gaps, ends)
        ends = np.where(settled < 0, ends, settled > 0) | gaps

        kept = np.ones(len(tokens.words.data), bool)
        kept[tokens.words.offsets[1:] - 1] = ends  # the NULs between characters
        sizes = np.diff(tokens.words.offsets) - ~ends
        words = Strings(tokens.words.data[kept], np.append(0, sizes.cumsum()[ends]))
        return split_ragged(words.unpack(), offsets_of(ends)[tokens.offsets])

    def _settle(self, texts: Strings, tokens: Tokens) -> Array:
        settled = np.full(len(tokens.words), -1, np.int8)
        if not self._dictionary_.lengths:
            return settled
        # A term must neither cross white space nor cut a run of letters.
        gaps, runs = offsets_of(_before_gaps(tokens)), tokenize(texts).words
        bounds = [
            words.offsets - np.arange(len(words) + 1) for words in (tokens.words, runs)
        ]
        is_edge, longest = np.isin(bounds[0], bounds[1]), np.zeros(len(settled), int)
        for length, starts, _ in self._dictionary_.find(
            Sentences(tokens.words, tokens.offsets)
        ):
            whole = (
                is_edge[starts]
                & is_edge[starts + length]
                & (gaps[starts] == gaps[starts + length - 1])
            )
            longest[starts[whole]] = length
        stop = 0
        for start in np.flatnonzero(longest).tolist():
            if start >= stop:
                stop = start + longest[start]
                settled[start:stop] = 0
                settled[[start - 1, stop - 1]] = 1
        return settled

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
        given = check_sentences(X)
        true = split_ragged(given.column(WORD).unpack(), given.offsets)
        predicted = self.predict(list(map("".join, true)))
        counts = count_matches(
            list(map(word_spans, true)),
            list(map(word_spans, predicted)),
            check_sample_weight(sample_weight, len(true)),
        )
        return float(counts.pooled().measures()[2, 0])


def _refuse_labels(y: Any) -> None:
    if y is not None:
        raise TypeError(
            "WordSegmenter takes no y. Give X as lists of words, as in [['北京', '很', '大']]."
        )


def _before_gaps(tokens: Tokens) -> Array:
    """Whether white space, or the text's end, follows each token."""
    gaps = tokens.spans[:, 1] != np.roll(tokens.spans[:, 0], -1)
    gaps[tokens.offsets[1:][tokens.offsets[1:] > 0] - 1] = True
    return gaps


def _describe(
    characters: Sentences,
    lexicon: Lexicon | None,
    hidden: tuple[Array, Array] | None = None,
) -> Sentences:
    return (
        characters
        if lexicon is None
        else Columns.of(characters, lexicon.describe(characters, hidden))
    )


def _check_words(words: Any, name: str) -> Strings:
    if isinstance(words, str | bytes) or not (
        words is None or isinstance(words, Collection)
    ):
        raise TypeError(
            f"{name} must be a list of words; got {reprlib.repr(words)}. Read a file into "
            "a list first."
        )
    listed = check_strings(
        [] if words is None else words if hasattr(words, "columns") else list(words),
        name,
    )
    return Strings.pack(sorted({*" ".join(listed).replace("\ufeff", "").split()}))


def _lexicon_of(words: Strings) -> tuple[Lexicon, Array]:
    """Also returns each word's number in it."""
    distinct, numbers = words.distinct()
    lengths = np.unique(np.diff(tokenize(distinct, runs=False).offsets))
    return Lexicon(distinct.hashes()[0], lengths.tolist()), numbers
