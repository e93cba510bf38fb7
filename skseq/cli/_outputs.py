"""Answers as bytes: token lines, table rows or JSON Lines."""

from collections.abc import Collection, Iterable, Sequence
from functools import cache
from typing import Any

import msgspec
import numpy as np

from .._data import WORD, Sentences, Strings
from ..io._formats import table_cell


def token_lines(
    sentences: Sentences,
    tags: list[list[str]],
    columns: list[Strings],
    for_spreadsheet: bool,
    delimiter: str | None,
) -> bytes:
    """A line for each token and its tag, and an empty one after each sentence."""
    columns = [*(columns or [sentences.column(WORD)]), Strings.pack(*tags)]
    columns = [_escaped(cells, for_spreadsheet, delimiter) for cells in columns]
    n, width = sentences.n_tokens, len(columns)
    # Each row indexes the strings below: cells with delimiters between them, and a newline.
    parts = np.zeros((n, 2 * width), np.int64)
    parts[:, ::2] = 2 + np.arange(n * width).reshape(width, n).T
    parts[:, -1] = 1
    indices = np.insert(parts.ravel(), 2 * width * sentences.offsets[1:], 1)
    strings = Strings.concatenate([Strings.pack([delimiter or "\t", "\n"]), *columns])
    return strings.join(indices[None]).data[:-1].tobytes()


def _escaped(cells: Strings, for_spreadsheet: bool, delimiter: str | None) -> Strings:
    """`table_cell` of each, called only for those that it might change."""
    starts_oddly = np.zeros(256, bool)
    starts_oddly[list(b"=+-@'")] = True
    data = cells.data
    is_mark = (data - np.uint8(1) < ord("\r")) | (data == ord('"'))
    marks = np.flatnonzero(
        is_mark | (data == delimiter.encode()[0]) if delimiter else is_mark
    )
    odd = np.union1d(
        np.flatnonzero(starts_oddly[data[cells.offsets[:-1]]]),
        np.searchsorted(cells.offsets, marks, side="right") - 1,
    )
    distinct, ids = cells.take(odd).distinct()
    before = distinct.unpack()
    after = [table_cell(cell, for_spreadsheet, delimiter) for cell in before]
    if after == before:
        return cells
    order = np.arange(len(cells))
    order[odd] = len(cells) + ids
    return Strings.concatenate([cells, Strings.pack(after)]).take(order)


def table_lines(
    given: Sequence[Sequence[str]],
    answers: Iterable[Sequence[Any]],
    for_spreadsheet: bool,
    delimiter: str | None,
) -> bytes:
    """A row for each sample. Without a delimiter, tabs and no quoting that can be avoided."""

    @cache
    def cell(text: str) -> str:
        return table_cell(text, for_spreadsheet, delimiter)

    def column(values: Sequence[Any]) -> list[str]:
        if isinstance(values[0], float):
            return [f"{value:.4f}" for value in values]
        return [cell(" ".join(v) if isinstance(v, list) else str(v)) for v in values]

    columns = map(column, [*zip(*given, strict=True), *answers])
    lines = map((delimiter or "\t").join, zip(*columns, strict=True))
    return "\n".join([*lines, ""]).encode("utf-8", "replace")


def json_lines(records: list[dict[str, Any]], answers: dict[str, Any]) -> bytes:
    """Add the answers to the records, and encode those."""
    taken = set().union(*records)
    for name, values in answers.items():
        key = unused(name, taken)
        for record, value in zip(records, values, strict=True):
            record[key] = value
    return msgspec.json.Encoder().encode_lines(records)


def unused(name: str, taken: Collection[str]) -> str:
    """A name for an answer that hides none of the input's."""
    while name in taken:
        name = f"predicted_{name}"
    return name
