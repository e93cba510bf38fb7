"""Counts of the n-grams in texts. Only an n-gram's hash is stored."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from .._data import WORD, HashIndex, Sentences, Strings, decode_character, lower_case
from .._utils import Array, Record, inline_kernel, kernel, take_runs

_FIRST, _SECOND = np.uint64(0x9FB21C651E98DF25), np.uint64(0xC2B2AE3D27D4EB4F)
_EDGE = np.uint64(0x165667B19E3779F9)
#: The code points that stand before and after a word's characters.
_START, _END = 2, 3
#: Among fewer, finding the repeated words takes longer than it saves.
_FEW_TOKENS = 100
#: For each kind of word n-gram: whether it has single words, and the gap of its pairs, if any.
_WORD_NGRAMS = {
    "words": (True, 0),
    "pairs": (False, 1),
    "phrases": (True, 1),
    "skips": (False, 2),
}


class LowercaseTexts(NamedTuple):
    """Texts in lower case: token t is ``words[word_ids[t]]``."""

    words: Strings
    hashes: Array
    word_ids: Array
    offsets: Array

    @classmethod
    def of(cls, sentences: Sentences) -> "LowercaseTexts":
        """Among many tokens, each distinct word is converted once."""
        words = sentences.column(WORD)
        if len(words) < _FEW_TOKENS:
            word_ids = np.arange(len(words))
        else:
            words, word_ids = words.distinct()
            word_ids = word_ids.astype(np.int64)
        words = lower_case(words)
        return cls(words, words.hashes()[0], word_ids, sentences.offsets)


class _Occurrences(NamedTuple):
    """The n-grams of some texts, in runs that texts may share.

    Text i has the runs ``runs[offsets[i]:offsets[i + 1]]``, and run r has the n-grams
    ``keys[starts[r]:starts[r + 1]]``.
    """

    keys: Array
    starts: Array
    runs: Array
    offsets: Array

    def by_text(self, values: Array) -> tuple[Array, Array]:
        """From a value for each of the `keys`: those of all texts end to end, and their offsets."""
        order, ends = take_runs(self.starts, self.runs[: self.offsets[-1]])
        return values[order], ends[self.offsets]


def _word_ngrams(texts: LowercaseTexts, has_words: bool, gap: int) -> _Occurrences:
    """A run for each text: its words, then its pairs of tokens that are `gap` apart.

    For the pairs, each text is padded with a boundary token.
    """
    _, hashes, word_ids, offsets = texts
    n_texts = len(offsets) - 1
    keys = np.empty(2 * len(word_ids) + n_texts, np.uint64)
    starts = np.empty(n_texts + 1, np.int64)
    size = _hash_word_ngrams(hashes, word_ids, offsets, has_words, gap, keys, starts)
    numbers = np.arange(n_texts + 1)
    return _Occurrences(keys[:size], starts, numbers, numbers)


@kernel
def _hash_word_ngrams(
    hashes: Array,
    word_ids: Array,
    offsets: Array,
    has_words: bool,
    gap: int,
    keys: Array,
    starts: Array,
) -> int:
    size = starts[0] = 0
    for text in range(len(offsets) - 1):
        tokens = word_ids[offsets[text] : offsets[text + 1]]
        for t in range(len(tokens) if has_words else 0):
            keys[size] = hashes[tokens[t]]
            size += 1
        for t in range(-1, len(tokens) + 1 - gap if gap and len(tokens) else -1):
            left = hashes[tokens[t]] if t >= 0 else _EDGE
            right = hashes[tokens[t + gap]] if t + gap < len(tokens) else _EDGE
            keys[size] = left * _FIRST + right * _SECOND + _EDGE
            size += 1
        starts[text + 1] = size
    return size


def _char_ngrams(texts: LowercaseTexts, sizes: tuple[int, ...]) -> _Occurrences:
    """A run for each word of two or more characters, including its start and end marks."""
    data, offsets = texts.words.data, texts.words.offsets
    # Pages that stay unused cost nothing.
    keys = np.empty(len(sizes) * len(data), np.uint64)
    codes, starts = np.empty(len(data) + 1, np.uint64), np.empty_like(offsets)
    size = _hash_char_ngrams(
        data, offsets, np.array(sizes, np.int64), codes, keys, starts
    )
    return _Occurrences(keys[:size], starts, texts.word_ids, texts.offsets)


@kernel
def _hash_char_ngrams(
    data: Array, offsets: Array, sizes: Array, codes: Array, keys: Array, starts: Array
) -> int:
    count = starts[0] = 0
    for word in range(len(offsets) - 1):
        length = _spell(data, offsets[word], offsets[word + 1] - 1, codes)
        for size in sizes:
            if length < max(size, 4):
                continue
            # The hash is a polynomial in the code points, so it rolls along the word.
            key, power = np.uint64(0), np.uint64(1)
            for i in range(size - 1):
                key, power = key * _FIRST + codes[i], power * _FIRST
            for i in range(length + 1 - size):
                key = key * _FIRST + codes[np.uint64(i + size - 1)]
                keys[np.uint64(count + i)] = key
                key -= codes[i] * power
            count += length + 1 - size
        starts[word + 1] = count
    return count


@inline_kernel
def _spell(data: Array, start: int, stop: int, codes: Array) -> int:
    """Write a word's code points between its marks, and return how many that makes."""
    codes[0], length = _START, 1
    while start < stop:
        codes[np.uint64(length)], start = decode_character(data, start)
        length += 1
    codes[length] = _END
    return length + 1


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

    def _hash(self, texts: LowercaseTexts) -> _Occurrences:
        if self.kind == "pieces":
            return _char_ngrams(texts, self.char_ngram_sizes)
        return _word_ngrams(texts, *_WORD_NGRAMS[self.kind])

    def find(self, texts: LowercaseTexts) -> tuple[Array, _Occurrences]:
        """The texts' n-grams, after the id of each of their `keys`; -1 is unknown."""
        found = self._hash(texts)
        return self._table.find(found.keys), found

    def learn(self, texts: LowercaseTexts, limit: int | None = None) -> "Ngrams":
        """A vocabulary with these texts' n-grams after its own: the commonest, up to `limit`."""
        found = self._hash(texts)
        ids, firsts = HashIndex.of(self.keys).add(found.keys)
        if limit is not None and len(self) + len(firsts) > limit:
            counts = np.bincount(
                found.by_text(ids)[0], minlength=len(self) + len(firsts)
            )
            commonest = np.argsort(-counts[len(self) :], kind="stable")
            firsts = firsts[commonest[: max(limit - len(self), 0)]]
        return replace(self, keys=np.append(self.keys, found.keys[firsts]))

    def count(self, texts: LowercaseTexts) -> sparse.csr_array:
        """float32, (n_texts, n_ngrams + 1). The last column counts those that are unknown."""
        ids, found = self.find(texts)
        ids[ids < 0] = len(self)
        ids, offsets = found.by_text(ids)
        shape = len(texts.offsets) - 1, len(self) + 1
        ones = np.ones(len(ids), np.float32)
        counts = sparse.csr_array((ones, ids, offsets), shape)
        counts.sum_duplicates()
        return counts
