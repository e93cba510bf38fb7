"""Finding runs of tokens that regular expressions match.

Tokens do not say where the text had spaces, so a run has two spellings: with a space between all
tokens, and with spaces only between words. A pattern must match the whole of either.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import compress, count
from operator import add
from typing import NamedTuple

import numpy as np

from .._utils import Array, offsets_of
from ._folding import SPACED_WORD

#: The longest run, which keeps the time linear in the tokens.
_MAX_TOKENS = 64

_OUTER_ANCHORS = re.compile(r"\A\\b|(?<!\\)(?:\$|\\[bZz])\Z")
_PLAIN_ESCAPE = re.compile(r"\\[^bBZz]")
#: Anchors, lookaheads, atomic groups and possessive repeats, which later text can make fail.
_LOOKS_AHEAD = re.compile(r"\$|\\[bBZz]|\(\?[=!>]|[*+?}]\+")


class _Spelling(NamedTuple):
    """Tokens ``a:b`` are ``text[starts[a]:ends[b - 1]]``."""

    text: str
    starts: list[int]
    ends: list[int]


def find_patterns(
    patterns: Mapping[str, list[re.Pattern[str]]], words: list[str], offsets: Array
) -> dict[tuple[int, int], set[str]]:
    """The start and stop of each pattern's longest run from each token, with the patterns' keys.

    A blank token is skipped, and may stand inside a run.
    """
    found: dict[tuple[int, int], set[str]] = defaultdict(set)
    if not patterns:
        return found
    kept = list(compress(count(), map(str.strip, words)))
    bounds = np.searchsorted(kept, offsets)
    stops = np.repeat(bounds[1:], np.diff(bounds))
    limits = np.minimum(stops, np.arange(len(kept)) + _MAX_TOKENS).tolist()
    for spelling in _spellings([words[t] for t in kept]):
        for name, group in patterns.items():
            for pattern in group:
                for first, last in _longest_runs(pattern, spelling, limits):
                    found[kept[first], kept[last] + 1].add(name)
    return found


def _spellings(words: list[str]) -> Iterator[_Spelling]:
    sizes = np.fromiter(map(len, words), np.int64, len(words))
    edges = {w: [bool(SPACED_WORD.match(w[i])) for i in (0, -1)] for w in set(words)}
    opens, closes = np.array([edges[w] for w in words], bool).reshape(-1, 2).T
    # Two single characters may be parts of one word, in a sentence that is split by character.
    between_words = closes & np.roll(opens, -1) & (sizes + np.roll(sizes, -1) > 2)
    for spaces in np.ones(len(words), bool), between_words:
        text = "".join(map(add, words, np.where(spaces, " ", "").tolist()))
        starts = offsets_of(sizes + spaces)[:-1]
        yield _Spelling(text, starts.tolist(), (starts + sizes).tolist())


def _longest_runs(
    pattern: re.Pattern[str], spelling: _Spelling, limits: list[int]
) -> Iterator[tuple[int, int]]:
    """The first and last token of each. One from token t stops by ``limits[t]``."""
    text, starts, ends = spelling
    candidates: Iterable[int] = range(len(starts))
    if probe := _probe(pattern):
        windows = (text[a : ends[b - 1]] for a, b in zip(starts, limits, strict=True))
        candidates = compress(candidates, map(probe.match, windows))
    for first in candidates:
        for last in range(limits[first] - 1, first - 1, -1):
            if pattern.fullmatch(text[starts[first] : ends[last]]):
                yield first, last
                break


@lru_cache(maxsize=1024)
def _probe(pattern: re.Pattern[str]) -> re.Pattern[str] | None:
    """A pattern that matches a text's start whenever `pattern` matches a whole prefix of it.

    It rules out most tokens in one call each. None if there may be no such pattern.
    """
    source = _OUTER_ANCHORS.sub("", pattern.pattern)
    if _LOOKS_AHEAD.search(_PLAIN_ESCAPE.sub("_", source)):
        return None
    return re.compile(source, pattern.flags)
