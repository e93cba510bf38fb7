"""Cutting tokens where spans may start or end within them, as in "USD452" and "10kg"."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain

import numpy as np

from .._data import Strings, apply_views, parse_view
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
    """

    pairs: list[str] = field(default_factory=list)
    prefixes: list[str] = field(default_factory=list)
    suffixes: list[str] = field(default_factory=list)
    shapes: dict[str, list[int]] = field(default_factory=dict)
    words: dict[str, list[int]] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return any([self.pairs, self.prefixes, self.suffixes, self.shapes, self.words])

    def _is_consistent(self) -> bool:
        tables = chain(self.shapes.items(), self.words.items())
        return all(0 < p < len(key) for key, positions in tables for p in positions)

    @cached_property
    def _affixes(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        return tuple(self.prefixes), tuple(self.suffixes)

    def positions(self, words: Strings) -> tuple[Array, Array]:
        """Each cut's token, and its position there."""
        distinct, word_ids = words.distinct()
        shapes = _shapes(distinct)
        by_shape = {shape: self._by_shape(shape) for shape in set(shapes)}
        found = [
            by_shape[shape] + self._by_word(word)
            for word, shape in zip(distinct.unpack(), shapes, strict=True)
        ]
        indices, offsets = take_runs(offsets_of(list(map(len, found))), word_ids)
        tokens = np.repeat(np.arange(len(words)), np.diff(offsets))
        return tokens, np.fromiter(chain.from_iterable(found), np.int64)[indices]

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
        self, words: Strings, tokens: Array, positions: Array, whole: Array
    ) -> "Cuts":
        """With the most general rules that these positions within these tokens bear out.

        `whole` are the tokens that a span starts or ends with, uncut. A word that is more
        often so than cut was cut by a slip of the mouse.
        """
        if not len(tokens):
            return self
        distinct, word_ids = words.distinct()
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
        needed = Counter({p: n for p, n in needed.items() if n >= votes[p[:2]]})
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
        )


def _with(
    table: dict[str, list[int]], items: Iterable[tuple[str, int]]
) -> dict[str, list[int]]:
    merged = dict(table)
    for key, position in sorted(items):
        merged[key] = sorted({*merged.get(key, []), position})
    return merged
