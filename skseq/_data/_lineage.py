"""Which samples are changed copies of which.

A copy can be less like its original than two real samples are, so nothing could find that out
afterwards. And a Pipeline hands on only X and y. So each text, or each sentence's list of
labels, is of a subclass that remembers its place.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._compute import Array


class Marked:
    """A string or a list that knows its family, and whether it is a copy."""

    lineage: tuple[int, bool]


class _MarkedString(Marked, str):
    pass


class _MarkedList(Marked, list[Any]):
    pass


class Lineage(NamedTuple):
    """For each sample: a number that it shares with its copies, and whether it is one."""

    families: Array
    copied: Array

    @classmethod
    def of(cls, rows: Sequence[Any]) -> "Lineage":
        """What the marks say. A row without one is a family of its own."""
        lineage = cls(-1 - np.arange(len(rows)), np.zeros(len(rows), bool))
        if any(issubclass(kind, Marked) for kind in set(map(type, rows))):
            for i, row in enumerate(rows):
                if isinstance(row, Marked):
                    lineage.families[i], lineage.copied[i] = row.lineage
        return lineage

    def take(self, chosen: Array) -> "Lineage":
        """That of the samples at these indices."""
        return Lineage(self.families[chosen], self.copied[chosen])

    def originals(self) -> Array:
        """One sample of each family: the original, unless a sampler has left it out."""
        order = np.argsort(self.copied, kind="stable")
        return np.sort(order[np.unique(self.families[order], return_index=True)[1]])

    def unrelated(self, chosen: Array) -> Array:
        """The samples of all other families than these samples'."""
        return np.flatnonzero(~np.isin(self.families, self.families[chosen]))


def mark_copies(
    rows: Sequence[Any], sources: Sequence[Any], origins: Array
) -> list[Any]:
    """Marked rows. Row i comes from ``sources[origins[i]]``; the sources themselves are first."""
    earlier = Lineage.of(sources).take(origins)
    # The numbers of `Lineage.of` are negative, so that no mark can equal one.
    families = earlier.families - earlier.families.min(initial=0)
    copied = earlier.copied | (np.arange(len(rows)) >= len(sources))
    marked: list[Any] = []
    for row, family, is_copy in zip(
        rows, families.tolist(), copied.tolist(), strict=True
    ):
        if row is not None:
            row = _MarkedString(row) if isinstance(row, str) else _MarkedList(row)
            row.lineage = family, is_copy
        marked.append(row)
    return marked
