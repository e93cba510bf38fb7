"""Counts of the n-grams in texts. An n-gram is known by its hash alone."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from .._data import WORD, HashIndex, Sentences, Strings, lower_case
from .._utils import Array, Record, offsets_of, ranges, take_runs

_FIRST, _SECOND = np.uint64(0x9FB21C651E98DF25), np.uint64(0xC2B2AE3D27D4EB4F)
_EDGE = np.uint64(0x165667B19E3779F9)


class Folded(NamedTuple):
    """Texts in lower case: token t is ``words[kinds[t]]``."""

    words: Strings
    kinds: Array
    offsets: Array

    @classmethod
    def of(cls, sentences: Sentences) -> "Folded":
        """Fold each distinct word once."""
        words, kinds = sentences.column(WORD).distinct()
        return cls(lower_case(words), kinds, sentences.offsets)


class _Found(NamedTuple):
    """Text i has ``keys[order[offsets[i]:offsets[i + 1]]]``."""

    keys: Array
    order: Array | slice
    offsets: Array


def _words(texts: Folded) -> _Found:
    return _Found(texts.words.hashes()[0], texts.kinds, texts.offsets)


def _pairs(texts: Folded, gap: int) -> _Found:
    """Tokens that are `gap` apart; a mark stands before and after each text."""
    lengths = np.diff(texts.offsets)
    framed = offsets_of(lengths + 2)
    keys = np.full(framed[-1], _EDGE)
    keys[ranges(framed[:-1] + 1, lengths)] = texts.words.hashes()[0][texts.kinds]
    counts = np.where(lengths > 0, lengths + 2 - gap, 0)
    firsts = ranges(framed[:-1], counts)
    return _Found(
        keys[firsts] * _FIRST + keys[firsts + gap] * _SECOND + _EDGE,
        slice(None),
        offsets_of(counts),
    )


def _phrases(texts: Folded) -> _Found:
    words, pairs = _words(texts), _pairs(texts, 1)
    offsets = words.offsets + pairs.offsets
    keys = np.empty(offsets[-1], np.uint64)
    lengths = np.diff(words.offsets)
    keys[ranges(offsets[:-1], lengths)] = words.keys[words.order]
    keys[ranges(offsets[:-1] + lengths, np.diff(pairs.offsets))] = pairs.keys
    return _Found(keys, slice(None), offsets)


def _pieces(texts: Folded, piece_sizes: tuple[int, ...]) -> _Found:
    """Runs of characters within each word of two or more, marks at its ends included."""
    codes, starts = texts.words.spell()
    sizes = np.diff(starts)
    counts = np.maximum(sizes[:, None] + 1 - piece_sizes, 0) * (sizes[:, None] > 3)
    bounds = offsets_of(counts.ravel())
    keys, rolling = np.empty(bounds[-1], np.uint64), codes.astype(np.uint64)
    for size in range(2, max(piece_sizes) + 1):
        rolling = rolling[:-1] * _FIRST + codes[size - 1 :]
        if size in piece_sizes:
            k = piece_sizes.index(size)
            places = ranges(bounds[k : -1 : len(piece_sizes)], counts[:, k])
            keys[places] = rolling[ranges(starts[:-1], counts[:, k])]
    order, by_token = take_runs(bounds[:: len(piece_sizes)], texts.kinds)
    return _Found(keys, order, by_token[texts.offsets])


@dataclass(eq=False, repr=False)
class Ngrams(Record):
    """The n-grams of one kind that training saw.

    The kinds are "words", "pairs" of neighbours, "phrases" (both of those), "skips"
    (pairs with one token between them) and "pieces" (runs of a word's characters,
    of the `piece_sizes`).
    """

    kind: str
    keys: Array
    piece_sizes: tuple[int, ...] = (3, 4, 5)

    def _is_consistent(self) -> bool:
        sizes = self.piece_sizes
        return self._table.size == len(self) and len(set(sizes)) == len(sizes)

    @classmethod
    def blank(cls, kind: str) -> Self:
        """A vocabulary that has seen nothing."""
        return cls(kind, np.empty(0, np.uint64))

    def __len__(self) -> int:
        return len(self.keys)

    @cached_property
    def _table(self) -> HashIndex:
        return HashIndex.of(self.keys)

    def _find(self, texts: Folded) -> _Found:
        match self.kind:
            case "words":
                return _words(texts)
            case "phrases":
                return _phrases(texts)
            case "pieces":
                return _pieces(texts, self.piece_sizes)
        return _pairs(texts, 1 if self.kind == "pairs" else 2)

    def learn(self, texts: Folded, limit: int | None = None) -> "Ngrams":
        """A vocabulary with these texts' n-grams after its own: the commonest, up to `limit`."""
        found = self._find(texts)
        ids, firsts = HashIndex.of(self.keys).add(found.keys)
        if limit is not None and len(self) + len(firsts) > limit:
            counts = np.bincount(ids[found.order], minlength=len(self) + len(firsts))[
                len(self) :
            ]
            firsts = firsts[
                np.argsort(-counts, kind="stable")[: max(limit - len(self), 0)]
            ]
        return replace(self, keys=np.append(self.keys, found.keys[firsts]))

    def count(self, texts: Folded) -> sparse.csr_array:
        """float32, (n_texts, n_ngrams + 1). The last column counts those that are unknown."""
        found = self._find(texts)
        ids = self._table.find(found.keys)
        ids[ids < 0] = len(self)
        ids = ids[found.order]
        shape = len(texts.offsets) - 1, len(self) + 1
        counts = sparse.csr_array(
            (np.ones(len(ids), np.float32), ids, found.offsets.copy()), shape
        )
        counts.sum_duplicates()
        return counts
