"""Finding known words in runs of characters."""

import reprlib
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from .._data import WORD, Coded, HashIndex, Sentences, Strings, check_strings, tokenize
from .._utils import Array, Record


@dataclass(eq=False, repr=False)
class Lexicon(Record):
    """The hashes of some words, and the lengths that they have, in tokens."""

    keys: Array
    lengths: list[int]
    #: `features` ignores longer words.
    max_length: int = 8
    #: In the features, greater lengths are clipped to this one.
    max_feature: int = 5

    def _is_consistent(self) -> bool:
        is_empty = not len(self.keys)
        return self._table.size == len(self.keys) and is_empty == (not self.lengths)

    @cached_property
    def _values(self) -> Strings:
        return Strings.pack([str(length) for length in range(self.max_feature + 1)])

    @cached_property
    def _table(self) -> HashIndex:
        return HashIndex.of(self.keys)

    def union(self, other: "Lexicon") -> "Lexicon":
        """With the other's words after its own, and the other's settings."""
        return replace(
            other,
            keys=np.append(self.keys, np.setdiff1d(other.keys, self.keys)),
            lengths=sorted({*self.lengths, *other.lengths}),
        )

    def find(
        self, sentences: Sentences, longest: float = np.inf
    ) -> Iterator[tuple[int, Array, Array]]:
        """For each length, from the shortest: where words of it start, and their indices."""
        hashes, powers = sentences.column(WORD).hashes()
        stops = np.repeat(sentences.offsets[1:], np.diff(sentences.offsets))
        remaining, rolling = stops - np.arange(len(hashes)), hashes
        limit = min(max(self.lengths, default=0), longest, remaining.max(initial=0))
        for length in range(1, int(limit) + 1):
            if length > 1:  # as `join_hashes`
                rolling = rolling[:-1] * powers[length - 1 :] + hashes[length - 1 :]
            if length in self.lengths:
                word_ids = self._table.find(rolling)
                starts = np.flatnonzero(word_ids >= 0)
                starts = starts[remaining[starts] >= length]
                yield length, starts, word_ids[starts]

    def features(
        self, sentences: Sentences, folds: tuple[Array, Array] | None = None
    ) -> dict[str, Coded]:
        """The length of the longest word that starts at, ends at, or runs across each token.

        `folds` has a fold for each word and for each token. A word is not matched in its own.
        """
        longest = np.zeros((3, sentences.n_tokens), np.int32)
        for length, starts, word_ids in self.find(sentences, self.max_length):
            if length == 1:
                continue
            if folds is not None:
                starts = starts[folds[0][word_ids] != folds[1][starts]]
            value = min(length, self.max_feature)
            longest[0, starts] = longest[1, starts + length - 1] = value
            longest[2, starts[:, None] + np.arange(1, length - 1)] = value
        names = "gazetteer_start", "gazetteer_end", "gazetteer_inside"
        return {
            name: Coded(self._values, row)
            for name, row in zip(names, longest, strict=True)
        }


def check_words(words: Any, name: str) -> Strings:
    """The distinct words of the parameter with this name, sorted."""
    listed = check_strings(_entries(words, name), name)
    return Strings.pack(sorted({*" ".join(listed).replace("\ufeff", "").split()}))


def lexicon_of(words: Strings) -> tuple[Lexicon, Array]:
    """The lexicon of these words, and each one's index in it."""
    distinct, word_ids = words.distinct()
    lengths = np.unique(np.diff(tokenize(distinct, runs=False).offsets))
    return Lexicon(distinct.hashes()[0], lengths.tolist()), word_ids


def dictionary_lexicon(dictionary: Any) -> Lexicon:
    """The lexicon of what a `dictionary` parameter holds now. Callers share it."""
    entries = _entries(dictionary, "dictionary")
    with suppress(TypeError):  # the rows of a column are not hashable
        return _cached_lexicon(entries)
    return _cached_lexicon(tuple(check_strings(entries, "dictionary")))


@lru_cache(maxsize=16)
def _cached_lexicon(entries: tuple[Any, ...]) -> Lexicon:
    return lexicon_of(check_words(entries, "dictionary"))[0]


def _entries(words: Any, name: str) -> tuple[Any, ...]:
    if words is None:
        return ()
    if isinstance(words, str | bytes) or not isinstance(words, Collection):
        raise TypeError(
            f"{name} must be a list of words; got {reprlib.repr(words)}. Read a file into "
            "a list first."
        )
    if hasattr(words, "columns"):
        return tuple(check_strings(words, name))
    return tuple(words.tolist() if hasattr(words, "tolist") else words)
