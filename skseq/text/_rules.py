"""Terms and patterns that are always tagged."""

import re
import reprlib
from collections.abc import Collection, Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from ..features import Gazetteer
from ..spans._tags import Triple, outer_first, trim_spans
from ._tokens import TextTokens

_EMPTY_LINE = re.compile(r"\n[^\S\n]*\n")


class Rules:
    """A ``rules`` parameter, indexed for matching."""

    def __init__(self, entries: tuple[tuple[str, tuple[Any, ...]], ...]) -> None:
        self._labels = [label for label, _ in entries]
        self._patterns: list[tuple[int, re.Pattern[str]]] = []
        # By whether letter case counts. A dictionary's name is its label's rank.
        terms: list[dict[str, list[str]]] = [{}, {}]
        for rank, (label, items) in enumerate(entries):
            for item in items:
                if isinstance(item, re.Pattern) and isinstance(item.pattern, str):
                    self._patterns.append((rank, item))
                elif isinstance(item, str):
                    terms[item != item.lower()].setdefault(str(rank), []).append(item)
                else:
                    raise TypeError(
                        f"rules[{label!r}] holds {reprlib.repr(item)}; a rule must be a string "
                        "or a compiled pattern."
                    )
        self._gazetteers = [
            Gazetteer(named, lowercase=not has_case).fit()
            for has_case, named in enumerate(terms)
            if named
        ]

    def find(self, texts: list[str]) -> list[list[Triple]]:
        """Each text's matches. From left to right the longest wins, and then the first label."""
        found: list[list[tuple[int, int, int]]] = [
            [
                (*match.span(), rank)
                for rank, p in self._patterns
                for match in p.finditer(text)
            ]
            for text in texts
        ]
        if self._gazetteers:
            tokens = TextTokens.of(texts, None)
            for gazetteer in self._gazetteers:
                matches, groups = gazetteer._matcher().find(tokens.sentences)
                firsts, stops, group_ids = matches.T
                rows = np.searchsorted(tokens.offsets, firsts, "right") - 1
                starts = tokens.starts[firsts] - tokens.origins[rows]
                ends = tokens.ends[stops - 1] - tokens.origins[rows]
                located = np.column_stack([rows, starts, ends, group_ids]).tolist()
                for row, start, end, group in located:
                    if not _EMPTY_LINE.search(texts[row], start, end):
                        found[row].append((start, end, min(map(int, groups[group]))))
        return list(map(self._choose, texts, found))

    def _choose(self, text: str, matches: list[tuple[int, int, int]]) -> list[Triple]:
        kept: list[Triple] = []
        for start, end, rank in sorted(matches, key=outer_first):
            if text[start:end].strip():
                (span,) = trim_spans(text, [(start, end, self._labels[rank])])
                if not kept or kept[-1][1] <= span[0]:
                    kept.append(span)
        return kept


_indexed = lru_cache(maxsize=4)(Rules)


def check_rules(rules: Any) -> Rules | None:
    """The index of these rules, which is built again only when they change."""
    if rules is None:
        return None
    if not isinstance(rules, Mapping) or not all(
        isinstance(label, str) and label for label in rules
    ):
        raise TypeError(
            "rules must map labels to terms and patterns, as in {'DRUG': ['aspirin']}; got "
            f"{reprlib.repr(rules)}."
        )
    entries = tuple((label, _as_tuple(label, items)) for label, items in rules.items())
    try:
        return _indexed(entries) if entries else None
    except TypeError:  # an entry is not hashable, or not a rule
        return Rules(entries)


def _as_tuple(label: str, items: Any) -> tuple[Any, ...]:
    if isinstance(items, re.Pattern):
        return (items,)
    is_list = isinstance(items, Collection) and not hasattr(items, "columns")
    if isinstance(items, str | bytes) or not is_list:
        raise TypeError(
            f"rules[{label!r}] must be a list of terms and compiled patterns; got "
            f"{reprlib.repr(items)}. Read a file into a list first."
        )
    return tuple(items)
