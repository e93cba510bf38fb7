"""A gazetteer's matches, of entries and of patterns, and their tags."""

import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from .._data import WORD, Coded, Sentences
from .._utils import Array, kernel
from ._entries import EntryTable, Group, tags_of
from ._patterns import find_patterns


class Matcher(NamedTuple):
    """What a fitted Gazetteer matches. Going from left to right, the longest run wins."""

    entries: EntryTable
    patterns: Mapping[str, list[re.Pattern[str]]]
    lowercase: bool

    def find(self, sentences: Sentences) -> tuple[Array, list[Group]]:
        """Rows of a start and a stop among all tokens, and an index in the list of groups."""
        ids, groups = self._tag_ids(sentences)
        group_ids, places = np.divmod(ids - 1, 4)
        starts = np.flatnonzero((ids > 0) & (places % 2 == 1))
        stops = np.flatnonzero((ids > 0) & (places >= 2)) + 1
        return np.column_stack([starts, stops, group_ids[starts]]), groups

    def tags(self, sentences: Sentences) -> Coded:
        """Each token's BIOES tag."""
        ids, groups = self._tag_ids(sentences)
        names = self.entries.tags if groups is self.entries.groups else tags_of(groups)
        return Coded(names, ids)

    def _tag_ids(self, sentences: Sentences) -> tuple[Array, list[Group]]:
        """Each token's index in `tags_of`, and the groups."""
        words, offsets = sentences.column(WORD), sentences.offsets
        longest = self.entries.longest(words, offsets, self.lowercase)
        groups = self.entries.groups
        if self.patterns:
            found = find_patterns(self.patterns, words.unpack(), offsets)
            groups = _add_runs(longest, groups, found)
        ids = np.empty(len(longest), np.int64)
        _choose(longest, ids)
        return ids, groups


def _add_runs(
    longest: Array, groups: list[Group], runs: dict[tuple[int, int], set[str]]
) -> list[Group]:
    """Put these runs in `longest` where none is longer; return the groups, with their names."""
    added: dict[Group, int] = {}
    for (start, stop), names in runs.items():
        length, group_id = longest[start].tolist()
        if stop - start >= length:
            shared = groups[group_id] if stop - start == length else ()
            group = tuple(sorted(names.union(shared)))
            group_id = added.setdefault(group, len(groups) + len(added))
            longest[start] = stop - start, group_id
    return [*groups, *added] if added else groups


@kernel
def _choose(longest: Array, ids: Array) -> None:
    """Tag the runs that start where no earlier one goes on."""
    stop = inside = 0
    for t in range(len(ids)):
        starts = t >= stop
        if starts:
            stop, inside = t + longest[t, 0], 1 + 4 * longest[t, 1]
        ids[t] = (t < stop) * (inside + starts + 2 * (t + 1 == stop))
