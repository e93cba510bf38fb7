"""Which samples are changed copies of which.

A copy can be less like its original than two real samples are, so nothing could find that out
afterwards. And a Pipeline hands on only X and y. So each text, or each sentence's list of
labels, is of a subclass that remembers its place, in a container that keeps such objects.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._utils import Array
from ._sentences import ragged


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
    rows: Sequence[Any], sources: Sequence[Any], origins: Array, *, are_texts: bool
) -> list[Any]:
    """Marked rows. Row i comes from ``sources[origins[i]]``; the sources themselves are first.

    Equal texts get the mark of the first, since a table or a classifier keeps only one of them.
    """
    firsts = _firsts(rows) if are_texts else np.arange(len(rows))
    earlier = Lineage.of(sources).take(firsts[origins[firsts]])
    # The numbers of `Lineage.of` are negative, so that no mark can equal one.
    families = earlier.families - earlier.families.min(initial=0)
    copied = earlier.copied | (firsts >= len(sources))
    marked: list[Any] = []
    for row, family, is_copy in zip(
        rows, families.tolist(), copied.tolist(), strict=True
    ):
        if row is not None:
            row = _MarkedString(row) if isinstance(row, str) else _MarkedList(row)
            row.lineage = family, is_copy
        marked.append(row)
    return marked


def _firsts(texts: Sequence[Any]) -> Array:
    """For each text, where it first stands."""
    places: dict[Any, int] = {}
    keys = (text if isinstance(text, str) else tuple(text) for text in texts)
    return np.array([places.setdefault(key, i) for i, key in enumerate(keys)], int)


def marked_table(library: str, name: Any, rows: list[Any]) -> Any:
    """A "pandas" or "polars" table of one column, from which the marks do not vanish."""
    if library == "polars":
        from ._polars import object_table

        return object_table({name: rows})
    import pandas as pd

    if not all(isinstance(row, str) for row in rows):
        return pd.DataFrame({name: ragged(rows)})
    # imbalanced-learn rebuilds a table from an array, which makes pandas copy the strings, and
    # then restores the dtype. So the dtype holds the marked strings, as its categories.
    firsts, codes = np.unique(_firsts(rows), return_inverse=True)
    texts = pd.Index(ragged(rows)[firsts], dtype=object)
    return pd.DataFrame({name: pd.Categorical.from_codes(codes, texts)})
