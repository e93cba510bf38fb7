"""Which samples are changed copies of which.

An augmented copy can differ from its original more than two real samples do, so similarity
cannot recover the link, and a Pipeline passes on only X and y. So a sampler marks each text, or
each sentence's list of labels: it returns a subclass of str or list that records the origin.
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
    """For each sample: a family id that it shares with its copies, and whether it is a copy."""

    families: Array
    copied: Array

    @classmethod
    def of(cls, rows: Sequence[Any]) -> "Lineage":
        """Read the marks. A row without one is a family of its own."""
        lineage = cls(-1 - np.arange(len(rows)), np.zeros(len(rows), bool))
        if any(issubclass(cls, Marked) for cls in set(map(type, rows))):
            for i, row in enumerate(rows):
                if isinstance(row, Marked):
                    lineage.families[i], lineage.copied[i] = row.lineage
        return lineage

    def take(self, chosen: Array) -> "Lineage":
        """The lineage of the samples at these indices."""
        return Lineage(self.families[chosen], self.copied[chosen])

    def originals(self) -> Array:
        """One sample of each family: the original, unless a sampler has left it out."""
        order = np.argsort(self.copied, kind="stable")
        return np.sort(order[np.unique(self.families[order], return_index=True)[1]])

    def unrelated(self, chosen: Array) -> Array:
        """The samples that share no family with the chosen ones."""
        return np.flatnonzero(~np.isin(self.families, self.families[chosen]))


def mark_copies(
    rows: Sequence[Any], sources: Sequence[Any], origins: Array, *, are_texts: bool
) -> list[Any]:
    """Marked rows. Row i comes from ``sources[origins[i]]``; the sources themselves are first.

    Equal texts get the mark of the first, since a table or a classifier keeps only one of them.
    """
    firsts = _first_occurrences(rows) if are_texts else np.arange(len(rows))
    earlier = Lineage.of(sources).take(firsts[origins[firsts]])
    # The numbers of `Lineage.of` are negative, so that no mark can equal one.
    families = (earlier.families - earlier.families.min(initial=0)).tolist()
    copied = (earlier.copied | (firsts >= len(sources))).tolist()
    marked: list[Any] = []
    for row, family, is_copy in zip(rows, families, copied, strict=True):
        if row is not None:
            row = _MarkedString(row) if isinstance(row, str) else _MarkedList(row)
            row.lineage = family, is_copy
        marked.append(row)
    return marked


def with_marks_of(sources: Sequence[Any], rows: list[Any]) -> list[Any]:
    """Lists of labels, each marked as its source is, if an augmenter has marked any."""
    if not any(isinstance(source, Marked) for source in sources):
        return rows
    return mark_copies(rows, sources, np.arange(len(rows)), are_texts=False)


def _first_occurrences(texts: Sequence[Any]) -> Array:
    """For each text, the index of its first occurrence."""
    positions: dict[Any, int] = {}
    keys = (text if isinstance(text, str) else tuple(text) for text in texts)
    return np.array([positions.setdefault(key, i) for i, key in enumerate(keys)], int)


def marked_table(library: str, name: Any, rows: list[Any]) -> Any:
    """A "pandas" or "polars" table of one column, which preserves the marks."""
    if library == "polars":
        from ._polars import object_table

        return object_table({name: rows})
    import pandas as pd

    if not all(isinstance(row, str) for row in rows):
        return pd.DataFrame({name: ragged(rows)})
    # imbalanced-learn rebuilds a table from an array, which makes pandas copy the strings, and
    # then restores the dtype. So the dtype holds the marked strings, as its categories.
    firsts, codes = np.unique(_first_occurrences(rows), return_inverse=True)
    texts = pd.Index(ragged(rows)[firsts], dtype=object)
    return pd.DataFrame({name: pd.Categorical.from_codes(codes, texts)})
