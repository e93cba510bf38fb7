"""Sentences with further columns of text, and no Python object for each token."""

from collections.abc import Callable, Set
from dataclasses import dataclass, field
from itertools import repeat
from typing import Any

from .._utils import Array, take_runs
from ._sentences import WORD, Sentences
from ._strings import Strings


@dataclass
class Columns(Sentences):
    """Behaves like sentences whose tokens are mappings, all with the keys of `packed`."""

    packed: dict[str, Strings] = field(default_factory=dict)

    @classmethod
    def of(cls, words: Sentences, others: dict[str, Strings]) -> "Columns":
        """Sentences of strings, with these columns."""
        packed = {WORD: words.column(WORD), **others}
        types = frozenset([dict])
        return cls(packed[WORD], words.offsets, types, words.name, words.first, packed)

    @property
    def are_strings(self) -> bool:
        return False

    def has_only(self, keys: Set[str]) -> bool:
        return self.packed.keys() <= keys

    def tokens(self) -> list[Any]:
        rows = zip(*(column.unpack() for column in self.packed.values()), strict=True)
        return list(map(dict, map(zip, repeat(list(self.packed)), rows)))

    def _cut(self, words: Sentences, cut: Callable[[Strings], Strings]) -> "Columns":
        others = {key: cut(c) for key, c in self.packed.items() if key != WORD}
        return Columns.of(words, others)

    def part(self, first: int, stop: int) -> "Columns":
        tokens = slice(self.offsets[first], self.offsets[stop])
        return self._cut(super().part(first, stop), lambda column: column[tokens])

    def take(self, chosen: Array) -> "Columns":
        tokens, _ = take_runs(self.offsets, chosen)
        return self._cut(super().take(chosen), lambda column: column.take(tokens))

    def columns(self) -> list[str]:
        return sorted(self.packed)

    def holds_text(self, key: str) -> bool:
        return True

    def shared_columns(self) -> list[str]:
        return list(self.packed)

    def require(self, columns: Set[str], why: str = "every training token had") -> None:
        if not columns <= self.packed.keys():
            super().require(columns, why)

    def column(self, key: str) -> Strings:
        return self.packed[key] if key in self.packed else super().column(key)
