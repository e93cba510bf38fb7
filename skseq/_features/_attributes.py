"""From tokens to sparse rows of attribute ids."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .._data import WORD, HashIndex, Sentences, Strings
from .._utils import Array, Record, Workers, kernel
from ._extras import Extras, read_extras
from ._templates import Context, Templates

_ALL_ONES = np.empty(0, np.float32)


class SparseRows(NamedTuple):
    """Token t has the attributes ``ids[starts[t]:starts[t + 1]]``; -1 is unknown."""

    starts: Array
    ids: Array
    #: One for each id, or empty if all are one.
    values: Array = _ALL_ONES

    def part(self, first: int, stop: int) -> "SparseRows":
        """The rows of the tokens ``first:stop``."""
        starts = self.starts[first : stop + 1]
        own = slice(starts[0], starts[-1])
        return SparseRows(starts - starts[0], self.ids[own], self.values[own])


class _Hashed(NamedTuple):
    """Rows of hashes, and what is needed to recover their names. Templates come first in a row."""

    rows: SparseRows
    context: Context | None
    extras: Extras | None


@dataclass(eq=False, repr=False)
class AttributeVectorizer(Record):
    """Templates, and the attributes that they and the tokens' own keys gave in training.

    Attributes
    ----------
    templates : list of str
    strings : {"word", "feature", "characters"}
        What a token's text is: input to the templates, a feature like any other key,
        or, as in sklearn-crfsuite, a bag of characters.
    required : list of str
        The keys that every token must have.
    names : Strings
        The attributes, in order of their ids.
    """

    templates: list[str]
    strings: str
    required: list[str]
    names: Strings

    def _is_consistent(self) -> bool:
        return (
            len(self._templates) == len(set(self.templates))
            and len(self._required) == len(self.required)
            and self._table.size == len(self.names)
        )

    @cached_property
    def _templates(self) -> Templates:
        return Templates(self.templates)

    @cached_property
    def _table(self) -> HashIndex:
        return HashIndex.of(self.names.hashes()[0])

    @cached_property
    def _required(self) -> set[str]:
        return set(self.required)

    @property
    def reads_documents(self) -> bool:
        """Whether the templates look at a word's other mentions."""
        return self._templates.reads_documents

    def encode(self, sentences: Sentences) -> SparseRows:
        """The attributes of each token."""
        return next(self.encode_blocks(sentences, sentences.n_tokens + 1))

    def encode_blocks(self, sentences: Sentences, size: int) -> Iterator[SparseRows]:
        """As `encode`, `size` tokens at a time, even within a sentence. At least one block."""
        sentences.require(self._required)
        context, extras = self._read(sentences)
        extra_rows, n_tokens = _extra_rows(extras), sentences.n_tokens
        for first in range(0, n_tokens or 1, size):
            stop = min(first + size, n_tokens)
            starts, keys, values = self._keys(context, extra_rows, first, stop)
            yield SparseRows(starts, self._table.find(keys), values)

    def learn(
        self, blocks: list[Sentences], workers: Workers
    ) -> tuple["AttributeVectorizer", list[SparseRows]]:
        """A vectorizer that also knows the attributes of these blocks, and their rows."""
        table = HashIndex.of(self.names.hashes()[0])
        names, encoded = [self.names], []
        for hashed in workers.stream(self._hash, blocks):
            ids, firsts = table.add(hashed.rows.ids)
            encoded.append(hashed.rows._replace(ids=ids))
            names.append(self._names_at(hashed, firsts))
        return replace(self, names=Strings.concatenate(names)), encoded

    def select(self, ids: Array) -> "AttributeVectorizer":
        """A vectorizer of these attributes alone."""
        if len(ids) == len(self.names):
            return self
        return replace(self, names=self.names.take(ids))

    def _hash(self, sentences: Sentences) -> _Hashed:
        context, extras = self._read(sentences)
        rows = self._keys(context, _extra_rows(extras), 0, sentences.n_tokens)
        return _Hashed(rows, context, extras)

    def _read(self, sentences: Sentences) -> tuple[Context | None, Extras | None]:
        """What the templates see, and the tokens' own attributes. One at least is not None."""
        tokens = self._extra_features(sentences)
        extras = None if tokens is None else read_extras(tokens, sentences)
        if extras is not None and not self.templates:
            return None, extras
        return self._templates.read(sentences), extras

    def _keys(
        self, context: Context | None, extras: SparseRows | None, first: int, stop: int
    ) -> SparseRows:
        """The rows of hashes of the tokens ``first:stop``."""
        starts = np.arange(stop - first + 1) * len(self.templates)
        if extras is None:
            rows = SparseRows(starts, np.empty(starts[-1], np.uint64))
        else:
            extras = extras.part(first, stop)
            if context is None:
                return extras
            starts += extras.starts
            size = starts[-1]
            rows = SparseRows(
                starts, np.empty(size, np.uint64), np.ones(size, np.float32)
            )
            _append_extras(*extras, *rows)
        if context is not None:
            values, hashes, slots = context
            part = Context(values, hashes, slots[first:stop])
            self._templates.write_keys(part, starts, rows.ids)
        return rows

    def _extra_features(self, sentences: Sentences) -> list[Any] | None:
        """The tokens without the keys that templates consume; None if nothing is left."""
        if self.strings != "word":
            tokens = sentences.tokens()
            if str not in sentences.token_types:
                return tokens
            bags = self.strings == "characters"
            return [
                (list(t) if bags else {WORD: t}) if isinstance(t, str) else t
                for t in tokens
            ]
        if sentences.has_only(self._templates.consumed):
            return None
        return list(map(self._templates.unconsumed, sentences.mappings()))

    def _names_at(self, hashed: _Hashed, positions: Array) -> Strings:
        """The names of the attributes at these positions of the rows."""
        tokens = np.searchsorted(hashed.rows.starts, positions, side="right") - 1
        slots = positions - hashed.rows.starts[tokens]
        is_extra = slots >= len(self.templates)
        parts = []
        if hashed.context is not None:
            at = tokens[~is_extra], slots[~is_extra]
            parts.append(self._templates.attribute_names(hashed.context, *at))
        if hashed.extras is not None:
            skipped = (tokens[is_extra] + 1) * len(self.templates)
            parts.append(hashed.extras.names.take(positions[is_extra] - skipped))
        if len(parts) == 1:
            return parts[0]
        order = np.argsort(is_extra, kind="stable")
        return Strings.concatenate(parts).take(np.argsort(order))


def _extra_rows(extras: Extras | None) -> SparseRows | None:
    return extras and SparseRows(extras.starts, extras.names.hashes()[0], extras.values)


@kernel
def _append_extras(
    extra_starts: Array,
    extra_keys: Array,
    extra_values: Array,
    starts: Array,
    keys: Array,
    values: Array,
) -> None:
    for t in range(len(starts) - 1):
        shift = starts[t + 1] - extra_starts[t + 1]
        for i in range(extra_starts[t], extra_starts[t + 1]):
            keys[i + shift], values[i + shift] = extra_keys[i], extra_values[i]
