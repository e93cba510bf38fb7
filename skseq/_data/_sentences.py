"""Sentences as one flat list of tokens with offsets, and back."""

import reprlib
from collections.abc import Iterable, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, pairwise, repeat
from operator import le
from typing import Any, NamedTuple

import numpy as np

from .._utils import Array, offsets_of, take_runs
from ._strings import Strings

#: The key of a token's text.
WORD = "word"
#: The token between two sentences, or two lines, of a document.
LINE_BREAK = "\n"


class Coded(NamedTuple):
    """A column of few values: token t has ``values[codes[t]]``."""

    values: Strings
    codes: Array

    def spell(self) -> Strings:
        """Each token's text."""
        return self.values.take(self.codes)


@dataclass(slots=True)
class Sentences:
    """Checked sentences. For messages, the first is ``name[first]`` in the user's input."""

    #: The tokens; packed, if all are strings.
    source: Strings | list[Any]
    offsets: Array
    token_types: Set[type] = frozenset([str])
    name: str = "X"
    first: int = 0

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def n_tokens(self) -> int:
        return len(self.source)

    @property
    def are_strings(self) -> bool:
        """Whether no token has columns."""
        return isinstance(self.source, Strings)

    def has_only(self, keys: Set[str]) -> bool:
        """Whether no token has any other key."""
        return (self.are_strings and WORD in keys) or all(
            map(set(keys).issuperset, self.mappings())
        )

    def tokens(self) -> list[Any]:
        """All tokens, as Python objects."""
        return self.source.unpack() if isinstance(self.source, Strings) else self.source

    def part(self, first: int, stop: int) -> "Sentences":
        """Sentences ``first:stop``."""
        if stop - first == len(self):
            return self
        offsets = self.offsets[first : stop + 1]
        source = self.source[offsets[0] : offsets[-1]]
        offsets, first = offsets - offsets[0], self.first + first
        return Sentences(source, offsets, self.token_types, self.name, first)

    def take(self, chosen: Array) -> "Sentences":
        """The sentences at these indices."""
        tokens, offsets = take_runs(self.offsets, chosen)
        if isinstance(source := self.source, Strings):
            taken: Strings | list[Any] = source.take(tokens)
        else:
            taken = [source[t] for t in tokens]
        return Sentences(taken, offsets, self.token_types, self.name)

    def without_empty(self) -> "Sentences":
        """Sentences of strings, with an empty token in each that has none."""
        lengths = self.offsets[1:] - self.offsets[:-1]
        if len(lengths.nonzero()[0]) == len(lengths):  # for few, quicker than `all`
            return self
        empty = self.offsets[:-1][lengths == 0]
        words = self.column(WORD).take(np.insert(np.arange(self.n_tokens), empty, -1))
        return Sentences(words, offsets_of(np.maximum(lengths, 1)))

    def are_characters(self) -> bool:
        """Whether over 80% of tokens are one character. Only about half of Chinese words are."""
        words = self.column(WORD)
        # In UTF-8, the first byte gives the character's size.
        leads = words.data[words.offsets[:-1]]
        sizes = 1 + np.searchsorted([0xC0, 0xE0, 0xF0], leads, side="right")
        return bool((np.diff(words.offsets) == sizes + 1).sum() > 0.8 * len(words))

    def locate(self, token: int) -> str:
        """A token's location, as in ``X[3][0]``."""
        return locate(self.name, self.offsets, token, self.first)

    def mappings(self) -> list[Mapping[str, Any]]:
        """Every token as a mapping; a list of attribute names has no columns."""
        if self.token_types <= {dict}:
            return self.tokens()
        return [
            {WORD: t} if isinstance(t, str) else t if isinstance(t, Mapping) else {}
            for t in self.tokens()
        ]

    def columns(self) -> list[str]:
        """The string keys that any token has, sorted."""
        keys = {WORD} if self.are_strings else set().union(*self.mappings())
        return sorted(key for key in keys if isinstance(key, str))

    def holds_text(self, key: str) -> bool:
        """Whether a column holds nothing but strings."""
        types = {type(token.get(key, "")) for token in self.mappings()}
        return all(issubclass(cls, str) for cls in types)

    def shared_columns(self) -> list[str]:
        """The keys that every token has."""
        if self.are_strings:
            return [WORD]
        first, *others = self.mappings() or [{}]
        shared = set(first).intersection(*others)
        return [key for key in first if key in shared]

    def require(self, columns: Set[str], why: str = "every training token had") -> None:
        """Refuse a token that lacks one of these keys."""
        if not columns or (self.are_strings and columns <= {WORD}):
            return
        tokens = self.mappings()
        keys: Any = dict.keys if self.token_types <= {dict} else set
        if all(map(le, repeat(columns), map(keys, tokens))):
            return
        t = next(t for t, token in enumerate(tokens) if not columns <= set(token))
        missing = reprlib.repr(sorted(columns - set(tokens[t])))
        advice = "Give each token as a mapping with those keys."
        if self.name == "X_val":
            advice += (
                " A Pipeline hands X_val on untransformed unless it is built with"
                " transform_input=['X_val'] and metadata routing is enabled."
            )
        raise ValueError(f"{self.locate(t)} lacks {missing}, which {why}. {advice}")

    def stored_column(self, key: str) -> Strings | Coded:
        """As `column`, but coded if it is held that way."""
        return self.column(key)

    def column(self, key: str) -> Strings:
        """Each token's text under `key`, or an empty string where it has none."""
        if isinstance(self.source, Strings) and key == WORD:
            return self.source
        values = [token.get(key, "") for token in self.mappings()]
        with suppress(TypeError):
            return Strings.pack(values)
        accepted = str if key == WORD else (str, int, np.integer, np.bool_)
        for t, value in enumerate(values):
            if not isinstance(value, accepted):
                raise TypeError(
                    f"{self.locate(t)}[{key!r}] is {reprlib.repr(value)}; it must be a string."
                )
        return Strings.pack(list(map(str, values)))


class Packed:
    """A container whose sentences are checked already, for as long as it has `packed`."""

    def __init__(self, packed: Sentences) -> None:
        self.packed: Sentences | None = packed


def locate(name: str, offsets: Array, token: int, first: int = 0) -> str:
    """The location of a flat index, as in ``y[3][0]``."""
    s = int(np.searchsorted(offsets, token, side="right")) - 1
    return f"{name}[{first + s}][{token - offsets[s]}]"


def _is_sequence(cls: type) -> bool:
    ordered = issubclass(cls, Sequence) or hasattr(cls, "__array__")
    return ordered and not issubclass(cls, str | bytes | np.generic)


def list_rows(data: Any, name: str) -> list[Any]:
    """The rows of a list, array, Series or other iterable."""
    if type(data) is list:
        return data
    if hasattr(data, "columns"):
        raise TypeError(f"{name} is a table. Pass the column that holds the sentences.")
    if isinstance(data, str | bytes | Mapping | Set) or not isinstance(data, Iterable):
        raise TypeError(
            f"{name} is {reprlib.repr(data)}, but must be a list of sentences, "
            "each a list with one item per token."
        )
    return data.tolist() if isinstance(data, np.ndarray) else list(data)


def row_offsets(rows: list[Any], name: str, example: str) -> Array:
    """The offsets of rows, which must be sequences."""
    for cls in set(map(type, rows)) - {list}:
        if not _is_sequence(cls):
            s = next(s for s, row in enumerate(rows) if not _is_sequence(type(row)))
            raise TypeError(
                f"{name}[{s}] is {reprlib.repr(rows[s])}, but each sentence must be a list "
                f"with one item per token, such as {example}. Split text into tokens, "
                "and wrap a single sentence in a list."
            )
    return offsets_of(np.fromiter(map(len, rows), np.int64, len(rows)))


def check_sentences(
    X: Any, name: str = "X", *, attribute_lists: bool = False
) -> Sentences:
    """Check sentences of strings or mappings, or also of lists of attribute names."""
    if isinstance(packed := X.packed if isinstance(X, Packed) else X, Sentences):
        return packed if packed.name == name else replace(packed, name=name)
    rows = list_rows(X, name)
    offsets = row_offsets(rows, name, "['Ada', 'lives', 'here']")
    try:
        return Sentences(Strings.pack(*rows), offsets, name=name)
    except TypeError:  # not all are strings
        tokens = list(chain.from_iterable(rows))
    types = set(map(type, tokens))
    accepted = (str, Mapping, list, tuple, set) if attribute_lists else (str, Mapping)
    if not all(issubclass(cls, accepted) for cls in types):
        t = next(t for t, token in enumerate(tokens) if not isinstance(token, accepted))
        raise TypeError(
            f"{locate(name, offsets, t)} is {reprlib.repr(tokens[t])}, but a token must be "
            "a string or a mapping such as {'word': 'Ada', 'pos': 'NNP'}."
        )
    types = {str if issubclass(cls, str) else cls for cls in types}
    return Sentences(tokens, offsets, types, name)


def ragged(rows: Iterable[Any]) -> Array:
    """A 1-D object array of rows, even if all are of one length."""
    return np.fromiter(rows, dtype=object)


def split_ragged(flat: Any, offsets: Array) -> list[Any]:
    """Cut a flat list or array into sentences."""
    return [flat[a:b] for a, b in pairwise(offsets.tolist())]
