"""Spans given as ``(start, end, label)``, in place of tags."""

import reprlib
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate, chain, pairwise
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
        spans = {check_span(s, f"{name}[{i}][{k}]", limit) for k, s in enumerate(row)}
        checked.append(sorted(spans))
    return checked


def check_span(span: Any, where: str, length: float) -> Triple:
    """One span of a text of this length."""
    has_fields = isinstance(span, list | tuple | np.ndarray) and len(span) > 2
    start, end, label = span[:3] if has_fields else (0, 0, None)
    are_integers = isinstance(start, Integral) and isinstance(end, Integral)
    if not (are_integers and isinstance(label, str) and label):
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
    rows = (row for row in chain(*labellings) if isinstance(row, list | tuple))
    firsts = (row[0] for row in rows if row)
    return isinstance(next(firsts, None), list | tuple)


def count_matches(
    true: list[list[Triple]], predicted: list[list[Triple]], weights: Array
) -> SpanCounts:
    """Match checked spans by bounds and label."""
    totals: list[Any] = [Counter(), Counter(), Counter()]
    for weight, expected, found in zip(weights.tolist(), true, predicted, strict=True):
        groups = expected, found, set(expected) & set(found)
        for total, spans in zip(totals, groups, strict=True):
            for *_, label in spans:
                total[label] += weight
    types = sorted({*totals[0], *totals[1]})
    counts = (np.array([total[label] for label in types], float) for total in totals)
    return SpanCounts(types, *counts)


def outer_first(span: Sequence[Any]) -> tuple[int, int, Any]:
    """The sort key of spans: by start, then the longer first, then by label."""
    return span[0], -span[1], span[2]


def trim_spans(text: str, spans: list[Triple]) -> list[Triple]:
    """The spans without white space at their ends; a blank one stays as it is."""
    trimmed = []
    for start, end, label in spans:
        covered = text[start:end]
        if not covered.isspace():
            start += len(covered) - len(covered.lstrip())
            end -= len(covered) - len(covered.rstrip())
        trimmed.append((start, end, label))
    return trimmed


def word_spans(words: list[str]) -> list[Triple]:
    """The offsets of words in their concatenation, without white space."""
    bounds = accumulate(map(len, " ".join(words).split()), initial=0)
    return [(start, end, "word") for start, end in pairwise(bounds)]
