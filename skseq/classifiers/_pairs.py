"""A pair of texts as one sequence, which marks what tells the two apart."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._data import WORD, HashIndex, Sentences, Strings, lower_case
from .._utils import Array, Record, offsets_of, ranges

#: Code points that Unicode keeps out of texts: for a word of the first text alone, of the
#: second alone and of both, and between the texts. The counts follow them.
_MARKS = ["\ufde0", "\ufde1", "\ufde2", "\ufde3"]
_SHARED, _BETWEEN, _ZERO = 2, 3, 4


@dataclass(eq=False, repr=False)
class PairLimits(Record):
    """Bounds on the linear path's features of a pair."""

    #: Larger counts of words are all one.
    max_count: int = 8
    #: Up to this many words that differ are paired with each other.
    max_crossed: int = 5


def _compare(texts: Sentences, max_count: int = 0) -> tuple[Strings, Array, Array]:
    """The tokens, the marks and the counts up to `max_count`; each token's mark; and its text."""
    words = texts.column(WORD)
    distinct, word_ids = lower_case(words).distinct()
    owners = np.repeat(np.arange(len(texts)), np.diff(texts.offsets))
    own, other = (
        (text * len(distinct) + word_ids).astype(np.uint64)
        for text in (owners, owners ^ 1)
    )
    is_shared = HashIndex.of(own).find(other) >= 0
    counts = list(map(str, range(max_count + 1)))
    table = Strings.concatenate([words, Strings.pack(_MARKS, counts)])
    return table, np.where(is_shared, _SHARED, owners % 2), owners


def _assemble(table: Strings, parts: Array, pairs: Array, n_pairs: int) -> Sentences:
    """Tokens made of these rows of parts, each put in its pair in the given order."""
    tokens = table.join(parts[np.argsort(pairs, kind="stable")])
    return Sentences(tokens, offsets_of(np.bincount(pairs, minlength=n_pairs)))


def for_network(texts: Sentences) -> Sentences:
    """Texts 2i and 2i + 1, joined. A mark stands before each word that the other text lacks.

    The words stay as they are, so pretrained vectors still find them.
    """
    (table, marks, owners), n = _compare(texts), texts.n_tokens
    differing = np.flatnonzero(marks != _SHARED)
    between = texts.offsets[1::2]
    places = np.concatenate([3 * between, 3 * differing + 1, 3 * np.arange(n) + 2])
    parts = np.concatenate(
        [0 * between + n + _BETWEEN, n + marks[differing], np.arange(n)]
    )
    pairs = np.concatenate(
        [np.arange(len(between)), owners[differing] // 2, owners // 2]
    )
    order = np.argsort(places, kind="stable")
    return _assemble(table, parts[order, None], pairs[order], len(between))


def for_ngrams(texts: Sentences, limits: PairLimits) -> Sentences:
    """For texts 2i and 2i + 1: the words that differ, in several ways, and some counts.

    The shared words are only counted. As features, they would drown the others.
    """
    max_count, n = limits.max_count, texts.n_tokens
    table, marks, owners = _compare(texts, max_count)
    differing = np.flatnonzero(marks != _SHARED)
    counts = np.bincount(owners[differing], minlength=len(texts))
    a, b = counts.clip(0, max_count).reshape(-1, 2).T
    shared = ((np.diff(texts.offsets) - counts)[::2] // 2).clip(0, max_count)
    every = np.arange(len(a))
    sides = np.repeat(np.arange(len(texts)), counts.clip(0, max_count))
    zero = n + _ZERO

    # Each of the first text's with each of the second's; of many, that says little.
    sizes, firsts = a * b * (a + b <= limits.max_crossed), offsets_of(counts)
    crossed, rank = np.repeat(every, sizes), ranges(0 * sizes, sizes)
    left = differing[firsts[2 * crossed] + rank // b[crossed]]
    right = differing[firsts[2 * crossed + 1] + rank % b[crossed]]
    # Each kind of token: its pair, then up to three parts.
    groups: list[Any] = [
        (owners[differing] // 2, n + marks[differing], differing, -1),
        (owners[differing] // 2, differing, -1, -1),
        (crossed, left, n + _BETWEEN, right),
        (every, zero + a, n + _BETWEEN, zero + b),
        (every, zero + shared, n + _SHARED, -1),
        (
            sides // 2,
            zero + ranges(0 * counts, counts.clip(0, max_count)),
            n + sides % 2,
            -1,
        ),
    ]
    rows = np.vstack([np.column_stack(np.broadcast_arrays(*group)) for group in groups])
    return _assemble(table, rows[:, 1:], rows[:, 0], len(a))
