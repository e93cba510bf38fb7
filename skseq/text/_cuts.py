"""Cutting tokens where spans may start or end within them, as in "USD452" and "10kg"."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from .._data import WORD, Sentences, Strings, apply_views, parse_view
from .._utils import Array, Record, offsets_of, take_runs

#: A token, its shape, and a position within it.
type _Place = tuple[str, str, int]

#: A run of one class is cut everywhere, as in DNA, if so many distinct tokens need it, and
#: this share of such places. So one careless span does not cut every word into letters.
_MIN_TOKENS, _MIN_SHARE = 10, 0.02


def _shapes(words: Strings) -> list[str]:
    views = np.array([parse_view("word.longshape")[1]], np.int64)
    return apply_views(words, np.arange(len(words)), views).unpack()[2:]


def _pair(shape: str, position: int) -> str:
    """The classes of the characters around a position. Beside a digit, case does not count."""
    pair = shape[position - 1 : position + 1]
    return pair.replace("X", "x").replace("C", "x") if "d" in pair else pair


def _is_seam(pair: str) -> bool:
    return pair[0] != pair[1] and pair != "Xx"


@dataclass(eq=False, repr=False)
class Cuts(Record):
    """Where tokens are cut, from the most general kind of rule to the most specific.

    Attributes
    ----------
    pairs : list of str
        Between characters of these classes, such as "xd" for a letter and a digit.
    prefixes, suffixes : list of str
        After or before these.
    shapes, words : dict
        At these positions, in tokens of this shape or this text.
    contexts : dict
        For a word, as ``(previous token, next token, position)``: only between those two.
    """

    pairs: list[str] = field(default_factory=list)
    prefixes: list[str] = field(default_factory=list)
    suffixes: list[str] = field(default_factory=list)
    shapes: dict[str, list[int]] = field(default_factory=dict)
    words: dict[str, list[int]] = field(default_factory=dict)
    contexts: dict[str, list[tuple[str, str, int]]] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return any(
            [
                self.pairs,
                self.prefixes,
                self.suffixes,
                self.shapes,
                self.words,
                self.contexts,
            ]
        )

    def _is_consistent(self) -> bool:
        in_context = (
            (word, [p for *_, p in own]) for word, own in self.contexts.items()
        )
        tables = chain(self.shapes.items(), self.words.items(), in_context)
        return all(0 < p < len(key) for key, positions in tables for p in positions)

    @cached_property
    def _affixes(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        return tuple(self.prefixes), tuple(self.suffixes)

    def positions(self, texts: Sentences) -> tuple[Array, Array]:
        """Each cut's token, and its position there."""
        distinct, word_ids = texts.column(WORD).distinct()
        words, shapes = distinct.unpack(), _shapes(distinct)
        by_shape = {shape: self._by_shape(shape) for shape in set(shapes)}
        found = [
            by_shape[shape] + self._by_word(word)
            for word, shape in zip(words, shapes, strict=True)
        ]
        indices, offsets = take_runs(offsets_of(list(map(len, found))), word_ids)
        tokens = np.repeat(np.arange(len(word_ids)), np.diff(offsets))
        positions = np.fromiter(chain.from_iterable(found), np.int64)[indices]
        has_context = np.fromiter(
            map(self.contexts.__contains__, words), bool, len(words)
        )
        more = [
            (t, position)
            for t in np.flatnonzero(has_context[word_ids]).tolist()
            for *around, position in self.contexts[words[word_ids[t]]]
            if tuple(around) == _neighbours(texts, t)
        ]
        extra = np.array(more, np.int64).reshape(-1, 2).T
        return np.append(tokens, extra[0]), np.append(positions, extra[1])

    def _by_shape(self, shape: str) -> list[int]:
        inner = range(1, len(shape) if self.pairs else 0)
        return [p for p in inner if _pair(shape, p) in self.pairs] + self.shapes.get(
            shape, []
        )

    def _by_word(self, word: str) -> list[int]:
        (prefixes, suffixes), found = self._affixes, self.words.get(word, [])
        if word.startswith(prefixes) or word.endswith(suffixes):
            found = found + [len(a) for a in prefixes if word.startswith(a)]
            found += [len(word) - len(a) for a in suffixes if word.endswith(a)]
        return found

    def extended(
        self, texts: Sentences, tokens: Array, positions: Array, whole: Array
    ) -> "Cuts":
        """With the most general rules that these positions within these tokens bear out.

        `whole` are the tokens that a span starts or ends with, uncut. Where a word is more
        often so than cut, the cut may be a slip of the mouse, and holds in its context alone.
        """
        if not len(tokens):
            return self
        distinct, word_ids = texts.column(WORD).distinct()
        vocabulary = list(zip(distinct.unpack(), _shapes(distinct), strict=True))
        counts = dict(zip(vocabulary, np.bincount(word_ids).tolist(), strict=True))
        chosen = zip(word_ids[tokens].tolist(), positions.tolist(), strict=True)
        needed = Counter((*vocabulary[i], position) for i, position in chosen)

        def everywhere() -> Iterator[tuple[_Place, int]]:
            for (word, shape), count in counts.items():
                yield from (((word, shape, p), count) for p in range(1, len(word)))

        def generalise[Key](
            key: Callable[[str, str, int], Key], min_tokens: int, min_share: float
        ) -> list[Key]:
            """The keys that explain enough needed places, which are then no longer needed."""
            support = Counter(key(*place) for place in needed)
            keys = {k for k, n in support.items() if k and n >= min_tokens}
            hits, totals = Counter[Key](), Counter[Key]()
            for place, count in everywhere() if keys else ():
                if (k := key(*place)) in keys:
                    hits[k] += needed[place]
                    totals[k] += count
            keys = {k for k in keys if hits[k] >= min_share * totals[k]}
            for place in [place for place in needed if key(*place) in keys]:
                del needed[place]
            return list(keys)

        def seam(word: str, shape: str, position: int) -> str:
            return _pair(shape, position)

        seams = {pair for place in needed if _is_seam(pair := seam(*place))}
        needed = Counter({p: n for p, n in needed.items() if seam(*p) not in seams})
        votes = Counter(vocabulary[i] for i in word_ids[whole].tolist())
        slips = {place for place, n in needed.items() if n < votes[place[:2]]}
        needed = Counter({p: n for p, n in needed.items() if p not in slips})
        contexts = [
            (vocabulary[word_ids[t]][0], (*_neighbours(texts, t), position))
            for t, position in zip(tokens.tolist(), positions.tolist(), strict=True)
            if (*vocabulary[word_ids[t]], position) in slips
        ]
        # An affix is short, which also keeps the time linear in a token's length.
        prefixes = generalise(lambda word, _, p: word[:p] if p <= 20 else "", 2, 0.5)
        suffixes = generalise(
            lambda word, _, p: word[p:] if len(word) - p <= 20 else "", 2, 0.5
        )
        shapes = generalise(lambda _, shape, p: (shape, p), 2, 0.5)
        runs = generalise(seam, _MIN_TOKENS, _MIN_SHARE)
        return Cuts(
            sorted({*self.pairs, *seams, *runs}),
            sorted({*self.prefixes, *prefixes}),
            sorted({*self.suffixes, *suffixes}),
            _with(self.shapes, shapes),
            _with(self.words, ((word, position) for word, _, position in needed)),
            _with(self.contexts, contexts),
        )


def _neighbours(texts: Sentences, token: int) -> tuple[str, str]:
    """The tokens before and after this one; empty at its text's ends."""
    row = int(np.searchsorted(texts.offsets, token, side="right"))
    around = np.array([token - 1, token + 1])
    is_within = (around >= texts.offsets[row - 1]) & (around < texts.offsets[row])
    before, after = texts.column(WORD).take(np.where(is_within, around, -1)).unpack()
    return before, after


def _with(
    table: dict[str, list[Any]], items: Iterable[tuple[str, Any]]
) -> dict[str, list[Any]]:
    merged = dict(table)
    for key, position in sorted(items):
        merged[key] = sorted({*merged.get(key, []), position})
    return merged
