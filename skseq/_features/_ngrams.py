"""Counts of the n-grams in texts. Only an n-gram's hash is stored."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from .._data import WORD, HashIndex, Sentences, Strings, lower_case
from .._utils import Array, Record, offsets_of, ranges, take_runs

_FIRST, _SECOND = np.uint64(0x9FB21C651E98DF25), np.uint64(0xC2B2AE3D27D4EB4F)
_EDGE = np.uint64(0x165667B19E3779F9)


class LowercaseTexts(NamedTuple):
    """Texts in lower case: token t is ``words[word_ids[t]]``."""

    words: Strings
    word_ids: Array
    offsets: Array

    @classmethod
    def of(cls, sentences: Sentences) -> "LowercaseTexts":
        """Convert each distinct word once."""
        words, word_ids = sentences.column(WORD).distinct()
        return cls(lower_case(words), word_ids, sentences.offsets)


class _Occurrences(NamedTuple):
    """Text i has ``keys[order[offsets[i]:offsets[i + 1]]]``."""

    keys: Array
    order: Array | slice
    offsets: Array


def _words(texts: LowercaseTexts) -> _Occurrences:
    return _Occurrences(texts.words.hashes()[0], texts.word_ids, texts.offsets)


def _pairs(texts: LowercaseTexts, gap: int) -> _Occurrences:
    """Tokens that are `gap` apart; each text is padded with a boundary token."""
    lengths = np.diff(texts.offsets)
    framed = offsets_of(lengths + 2)
    keys = np.full(framed[-1], _EDGE)
    keys[ranges(framed[:-1] + 1, lengths)] = texts.words.hashes()[0][texts.word_ids]
    counts = np.where(lengths > 0, lengths + 2 - gap, 0)
    firsts = ranges(framed[:-1], counts)
    pairs = keys[firsts] * _FIRST + keys[firsts + gap] * _SECOND + _EDGE
    return _Occurrences(pairs, slice(None), offsets_of(counts))


def _phrases(texts: LowercaseTexts) -> _Occurrences:
    words, pairs = _words(texts), _pairs(texts, 1)
    offsets = words.offsets + pairs.offsets
    keys = np.empty(offsets[-1], np.uint64)
    lengths = np.diff(words.offsets)
    keys[ranges(offsets[:-1], lengths)] = words.keys[words.order]
    keys[ranges(offsets[:-1] + lengths, np.diff(pairs.offsets))] = pairs.keys
    return _Occurrences(keys, slice(None), offsets)


def _char_ngrams(texts: LowercaseTexts, sizes: tuple[int, ...]) -> _Occurrences:
    """Those of each word of two or more characters, including its start and end marks."""
    codes, starts = texts.words.code_points()
    lengths = np.diff(starts)
    counts = np.maximum(lengths[:, None] + 1 - sizes, 0) * (lengths[:, None] > 3)
    bounds = offsets_of(counts.ravel())
    keys, rolling = np.empty(bounds[-1], np.uint64), codes.astype(np.uint64)
    for size in range(2, max(sizes) + 1):
        rolling = rolling[:-1] * _FIRST + codes[size - 1 :]
        if size in sizes:
            k = sizes.index(size)
            positions = ranges(bounds[k : -1 : len(sizes)], counts[:, k])
            keys[positions] = rolling[ranges(starts[:-1], counts[:, k])]
    order, token_offsets = take_runs(bounds[:: len(sizes)], texts.word_ids)
    return _Occurrences(keys, order, token_offsets[texts.offsets])


@dataclass(eq=False, repr=False)
class Ngrams(Record):
    """A vocabulary of the n-grams of one kind.

    The kinds, as model files name them, are "words", "pairs" (word bigrams), "phrases" (both of
    those), "skips" (bigrams that skip one token) and "pieces" (character n-grams within a word,
    of the `char_ngram_sizes`).
    """

    kind: str
    keys: Array
    char_ngram_sizes: tuple[int, ...] = (3, 4, 5)

    def _is_consistent(self) -> bool:
        sizes = self.char_ngram_sizes
        return self._table.size == len(self) and len(set(sizes)) == len(sizes)

    @classmethod
    def empty(cls, kind: str) -> Self:
        """An empty vocabulary."""
        return cls(kind, np.empty(0, np.uint64))

    def __len__(self) -> int:
        return len(self.keys)

    @cached_property
    def _table(self) -> HashIndex:
        return HashIndex.of(self.keys)

    def _find(self, texts: LowercaseTexts) -> _Occurrences:
        match self.kind:
            case "words":
                return _words(texts)
            case "phrases":
                return _phrases(texts)
            case "pieces":
                return _char_ngrams(texts, self.char_ngram_sizes)
        return _pairs(texts, 1 if self.kind == "pairs" else 2)

    def learn(self, texts: LowercaseTexts, limit: int | None = None) -> "Ngrams":
        """A vocabulary with these texts' n-grams after its own: the commonest, up to `limit`."""
        found = self._find(texts)
        ids, firsts = HashIndex.of(self.keys).add(found.keys)
        if limit is not None and len(self) + len(firsts) > limit:
            counts = np.bincount(ids[found.order], minlength=len(self) + len(firsts))
            commonest = np.argsort(-counts[len(self) :], kind="stable")
            firsts = firsts[commonest[: max(limit - len(self), 0)]]
        return replace(self, keys=np.append(self.keys, found.keys[firsts]))

    def count(self, texts: LowercaseTexts) -> sparse.csr_array:
        """float32, (n_texts, n_ngrams + 1). The last column counts those that are unknown."""
        found = self._find(texts)
        ids = self._table.find(found.keys)
        ids[ids < 0] = len(self)
        ids = ids[found.order]
        shape = len(texts.offsets) - 1, len(self) + 1
        ones = np.ones(len(ids), np.float32)
        counts = sparse.csr_array((ones, ids, found.offsets.copy()), shape)
        counts.sum_duplicates()
        return counts
