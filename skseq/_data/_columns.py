"""Sentences with further columns of text, and no Python object for each token."""

from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any

from .._utils import Array, take_runs
from ._sentences import WORD, Coded, Sentences, ragged
from ._strings import Strings

#: Each token's text; or a function that makes it from the words, for each sentence on its own.
Column = Strings | Coded | Callable[[Sentences], Coded]


@dataclass
class Columns(Sentences):
    """Behaves like sentences whose tokens are mappings, all with the keys of `packed`."""

    packed: dict[str, Column] = field(default_factory=dict)

    @classmethod
    def of(cls, words: Sentences, others: Mapping[str, Column]) -> "Columns":
        """Sentences of strings, with these columns. The words come first, unless among those."""
        source, types = words.column(WORD), frozenset([dict])
        packed = (
            {**others, WORD: source} if WORD in others else {WORD: source, **others}
        )
        return cls(source, words.offsets, types, words.name, words.first, packed)

    @classmethod
    def pack(cls, sentences: Sentences) -> "Columns | None":
        """The same sentences; None unless all tokens have text alone, under the same keys."""
        if isinstance(sentences, Columns):
            return sentences
        if sentences.are_strings:
            return cls.of(sentences, {})
        tokens = sentences.tokens()
        if sentences.token_types != {dict} or len(set(map(len, tokens))) != 1:
            return None
        if WORD not in tokens[0] or set(map(type, tokens[0])) != {str}:
            return None
        try:
            packed = {
                key: Strings.pack(list(map(itemgetter(key), tokens)))
                for key in tokens[0]
            }
        except (KeyError, TypeError):
            return None
        return cls.of(sentences, packed)

    @property
    def are_strings(self) -> bool:
        return False

    def has_only(self, keys: Set[str]) -> bool:
        return self.packed.keys() <= keys

    def tokens(self) -> list[Any]:
        first, *others = self.packed
        tokens = [{first: value} for value in self._texts(first)]
        for key in others:
            for token, value in zip(tokens, self._texts(key), strict=True):
                token[key] = value
        return tokens

    def _cut(self, words: Sentences, tokens: slice | Array) -> "Columns":
        """The `words`, which are these tokens, with their columns."""

        def cut(column: Column) -> Column:
            if isinstance(column, Coded):
                return Coded(column.values, column.codes[tokens])
            if isinstance(column, Strings):
                return (
                    column[tokens] if isinstance(tokens, slice) else column.take(tokens)
                )
            return column

        others = {key: c if key == WORD else cut(c) for key, c in self.packed.items()}
        return Columns.of(words, others)

    def part(self, first: int, stop: int) -> "Columns":
        if stop - first == len(self):
            return self
        tokens = slice(self.offsets[first], self.offsets[stop])
        return self._cut(super().part(first, stop), tokens)

    def take(self, chosen: Array) -> "Columns":
        return self._cut(super().take(chosen), take_runs(self.offsets, chosen)[0])

    def columns(self) -> list[str]:
        return sorted(self.packed)

    def holds_text(self, key: str) -> bool:
        return True

    def shared_columns(self) -> list[str]:
        return list(self.packed)

    def require(self, columns: Set[str], why: str = "every training token had") -> None:
        if not columns <= self.packed.keys():
            super().require(columns, why)

    def stored_column(self, key: str) -> Strings | Coded:
        if (column := self.packed.get(key)) is None:
            return super().column(key)
        if callable(column):
            column = self.packed[key] = column(self)
        return column

    def column(self, key: str) -> Strings:
        column = self.stored_column(key)
        return column.spell() if isinstance(column, Coded) else column

    def _texts(self, key: str) -> list[str]:
        if isinstance(column := self.stored_column(key), Coded):
            return ragged(column.values.unpack())[column.codes].tolist()
        return column.unpack()
