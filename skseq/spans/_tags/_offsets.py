"""Spans given as ``(start, end, label)``, in place of tags."""

import reprlib
from collections import Counter
from itertools import accumulate, pairwise
from numbers import Integral
from typing import Any

import numpy as np

from ..._data import list_rows
from ..._utils import Array
from ._counts import SpanCounts

Triple = tuple[int, int, str]


def check_spans(
    y: Any, name: str = "y", lengths: list[int] | None = None
) -> list[list[Triple]]:
    """Each text's distinct spans, sorted. With `lengths`, they must lie within their texts."""
    rows = list_rows(y, name)
    if lengths is not None and len(rows) != len(lengths):
        raise ValueError(
            f"There are {len(lengths)} texts, but {name} has {len(rows)} rows of spans."
        )
    checked = []
    for i, row in enumerate(rows):
        if not isinstance(row, list | tuple | np.ndarray):
            raise TypeError(
                f"{name}[{i}] is {reprlib.repr(row)}, but must be a list of (start, end, label). "
                "For a text without spans, give []."
            )
        limit = np.inf if lengths is None else lengths[i]
        checked.append(
            sorted(
                {
                    check_span(span, f"{name}[{i}][{k}]", limit)
                    for k, span in enumerate(row)
                }
            )
        )
    return checked


def check_span(span: Any, where: str, length: float) -> Triple:
    """One span of a text of this length."""
    start, end, label = (
        span[:3]
        if isinstance(span, list | tuple | np.ndarray) and len(span) > 2
        else [None] * 3
    )
    if not (
        isinstance(start, Integral)
        and isinstance(end, Integral)
        and isinstance(label, str)
        and label
    ):
        raise TypeError(
            f"{where} is {reprlib.repr(span)}, but a span must be two integers and a name, as in "
            "(0, 3, 'PER')."
        )
    if not 0 <= int(start) < int(end) <= length:
        raise ValueError(
            f"{where} is {reprlib.repr(span)}, but needs 0 <= start < end <= {length}, its text's "
            "length. Offsets count characters, and the end is exclusive."
        )
    return int(start), int(end), str(label)


def are_spans(*labellings: list[Any]) -> bool:
    """Whether rows hold spans rather than labels. Empty rows alone could be either."""
    firsts = (
        row[0]
        for rows in labellings
        for row in rows
        if isinstance(row, list | tuple) and row
    )
    return isinstance(next(firsts, None), list | tuple)


def count_matches(
    true: list[list[Triple]], predicted: list[list[Triple]], weights: Array
) -> SpanCounts:
    """Match checked spans by bounds and label."""
    totals: list[Any] = [Counter(), Counter(), Counter()]
    for weight, wanted, found in zip(weights.tolist(), true, predicted, strict=True):
        for total, spans in zip(
            totals, (wanted, found, set(wanted) & set(found)), strict=True
        ):
            for *_, label in spans:
                total[label] += weight
    types = sorted({*totals[0], *totals[1]})
    return SpanCounts(
        types, *(np.array([total[kind] for kind in types], float) for total in totals)
    )


def trim_spans(text: str, spans: list[Triple]) -> list[Triple]:
    """The spans without white space at their ends; a blank one stays as it is."""
    trimmed = []
    for start, end, label in spans:
        piece = text[start:end]
        left, right = len(piece) - len(piece.lstrip()), len(piece) - len(piece.rstrip())
        trimmed.append(
            (start, end, label)
            if piece.isspace()
            else (start + left, end - right, label)
        )
    return trimmed


def word_spans(words: list[str]) -> list[Triple]:
    """The places of words that are run together, white space left out."""
    bounds = accumulate(map(len, " ".join(words).split()), initial=0)
    return [(start, end, "word") for start, end in pairwise(bounds)]
