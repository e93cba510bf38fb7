"""Feature templates, such as ``"word.lower[-1]|pos[0]"``."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._data import (
    AFTER,
    BEFORE,
    WORD,
    Coded,
    HashIndex,
    Sentences,
    Strings,
    View,
    apply_views,
    join_hashes,
    parse_view,
)
from .._utils import Array, kernel
from ._documents import DOCUMENT_COLUMNS, document_columns

BIAS = "bias"
_PART = re.compile(r"\s*([^\[\]|\s][^\[\]|]*)\[([-+]?\d{1,6})\]\s*")


class Part(NamedTuple):
    """One view of one column, at an offset from the token."""

    column: str
    view: View
    offset: int


def parse_template(template: str) -> list[Part]:
    """A template's parts; the bias has none."""
    if template == BIAS:
        return []
    parts = template.split("|") if isinstance(template, str) else [""]
    matches = [match for match in map(_PART.fullmatch, parts) if match]
    if len(matches) < len(parts):
        raise ValueError(
            f"{template!r} is not a template. Write 'bias', or column[offset] as in "
            "'word[0]' and 'word.suffix3[-1]', or several of those joined by '|'."
        )
    return [Part(*parse_view(match[1]), int(match[2])) for match in matches]


def _numbered(items: Iterable[Any]) -> dict[Any, int]:
    return {item: i for i, item in enumerate(dict.fromkeys(items))}


class Context(NamedTuple):
    """What the templates see in some sentences."""

    #: Every view of every distinct text, as `apply_views` orders them.
    values: Strings
    hashes: Array
    #: (n_tokens, n_slots): the index in `values` of the first view of each slot's text. A slot
    #: is a column at an offset from the token.
    rows: Array


class Templates:
    """Templates, arranged so that each view of each distinct word is computed once."""

    def __init__(self, templates: Sequence[str]) -> None:
        self.names = list(templates)
        parsed = [parse_template(template) for template in templates]
        parts = [part for template in parsed for part in template]
        self.columns = list(dict.fromkeys(part.column for part in parts))
        self.reads_documents = not DOCUMENT_COLUMNS.isdisjoint(self.columns)
        #: Keys that give no extra features: the word, and those that a template copies.
        self.consumed = {WORD} | {
            first.column for first, *rest in filter(None, parsed)
            if not rest and first[1:] == (View(), 0)
        }  # fmt: skip

        columns, views = _numbered(self.columns), _numbered(part.view for part in parts)
        slots = _numbered((part.column, part.offset) for part in parts)
        self._views = np.array(list(views), np.int64).reshape(-1, 3)
        sources = [(columns[column], offset) for column, offset in slots]
        self._slots = np.array(sources, np.int64).reshape(-1, 2)
        # For each part: its template, its rank there, its slot and its view.
        rows = [
            (j, rank, slots[part.column, part.offset], views[part.view])
            for j, template in enumerate(parsed)
            for rank, part in enumerate(template)
        ]
        self._parts = np.array(rows, np.uint32).reshape(-1, 4)
        prefixes = [name if name == BIAS else f"{name}:" for name in templates]
        self._literals = Strings.pack([*prefixes, "|"])
        self._literal_hashes = self._literals.hashes()

    def __len__(self) -> int:
        return len(self.names)

    def unconsumed(self, token: Mapping[str, Any]) -> dict[str, Any]:
        """A token's extra features."""
        rest = dict(token)
        for key in self.consumed:
            rest.pop(key, None)
        return rest

    def read(self, sentences: Sentences) -> Context:
        """Compute the views."""
        derived = document_columns(sentences) if self.reads_documents else {}
        columns = [
            derived[key] if key in derived else sentences.stored_column(key)
            for key in self.columns
        ]
        texts, firsts, word_ids = _number_texts(columns or [Strings.pack()])
        rows = np.empty((sentences.n_tokens, len(self._slots)), np.uint32)
        _gather(word_ids, sentences.offsets, self._slots, len(self._views), rows)
        values = apply_views(texts, firsts, self._views)
        return Context(values, values.hashes(), rows)

    def write_keys(self, context: Context, starts: Array, keys: Array) -> None:
        """Put the hash of template j's attribute at token t in ``keys[starts[t] + j]``."""
        _hash_names(
            context.rows,
            context.hashes,
            self._parts,
            self._literal_hashes,
            starts,
            keys,
        )

    def attribute_names(
        self, context: Context, tokens: Array, templates: Array
    ) -> Strings:
        """The names of the attributes that these templates give at these tokens."""
        size = int(self._parts[:, 1].max(initial=0)) + 1
        where = np.full((2, len(self), size), -1)
        where[:, self._parts[:, 0], self._parts[:, 1]] = self._parts[:, 2:].T
        segments = np.full((len(tokens), 2 * size), -1)
        segments[:, 0] = templates
        _list_segments(context.rows, where, tokens, len(self._literals), segments)
        return Strings.concatenate([self._literals, context.values]).join(segments)


def _number_texts(columns: list[Strings | Coded]) -> tuple[Strings, Array, Array]:
    """Texts, the places of the distinct ones among them, and the id of each column's each token."""
    parts, codes = [], []
    for column in columns:
        # The views of a few unused values cost less than spelling the column out.
        if isinstance(column, Coded) and len(column.values) > len(column.codes) + 16:
            column = column.spell()
        values, own = column if isinstance(column, Coded) else (column, None)
        parts.append(values)
        codes.append(own)
    texts = Strings.concatenate(parts) if parts[1:] else parts[0]
    ids, firsts = HashIndex(len(texts) // 4).add(texts.hashes()[0])
    if any(own is not None for own in codes):
        by_column, stop = [], 0
        for values, own in zip(parts, codes, strict=True):
            start, stop = stop, stop + len(values)
            by_column.append(ids[start:stop] if own is None else ids[start:].take(own))
        ids = np.concatenate(by_column)
    return texts, firsts, ids


@kernel
def _gather(
    word_ids: Array, offsets: Array, slots: Array, n_views: int, rows: Array
) -> None:
    for s in range(len(offsets) - 1):
        first, stop = offsets[s], offsets[s + 1]
        for t in range(first, stop):
            for p in range(len(slots)):
                at = t + slots[p, 1]
                word = BEFORE if at < first else AFTER
                if first <= at < stop:
                    word = word_ids[np.uint64(slots[p, 0] * len(rows) + at)] + 2
                rows[np.uint64(t), p] = word * n_views


@kernel
def _hash_names(
    rows: Array,
    hashes: Array,
    parts: Array,
    literals: Array,
    starts: Array,
    keys: Array,
) -> None:
    n_templates = literals.shape[1] - 1
    bar, bar_power = literals[0, n_templates], literals[1, n_templates]
    for t in range(len(rows)):
        token_keys = keys[starts[t] :]
        for j in range(n_templates):
            token_keys[j] = literals[0, j]
        for p in range(len(parts)):
            key, value = token_keys[parts[p, 0]], rows[t, parts[p, 2]] + parts[p, 3]
            if parts[p, 1]:
                key = join_hashes(key, bar, bar_power)
            token_keys[parts[p, 0]] = join_hashes(
                key, hashes[0, value], hashes[1, value]
            )


@kernel
def _list_segments(
    rows: Array, where: Array, tokens: Array, n_literals: int, segments: Array
) -> None:
    """After each name's prefix, list its values with a bar between them."""
    for i in range(len(tokens)):
        j = segments[i, 0]
        for rank in range(where.shape[2]):
            if where[0, j, rank] >= 0:
                value = rows[tokens[i], where[0, j, rank]] + where[1, j, rank]
                segments[i, 2 * rank + 1] = n_literals + value
                if rank:
                    segments[i, 2 * rank] = n_literals - 1
