"""Annotation tools' exports, and segmented text."""

import json
import reprlib
from collections.abc import Iterator
from typing import Any

from ..._utils import StrPath, read_lines
from ...spans._tags import Triple, check_span
from ._spellings import Spellings

#: Where the tools keep the text, and the spans.
_TEXT_KEYS, _SPAN_KEYS = ("text", "data"), ("spans", "entities", "label", "labels")


def read_jsonl(
    path: StrPath, *, encoding: str = "utf-8"
) -> tuple[list[str], list[list[Triple]]]:
    """Read texts and their character spans from JSON Lines, as doccano and Prodigy write them.

    Each line has a "text", and a list under "spans", "entities", "label" or "labels". A
    span is ``[start, end, label]``, or has the keys "start", "end" and "label", or
    "start_offset" and "end_offset". A line whose "answer" is "reject" or "ignore" is
    skipped, since its spans are not known to be right.

    Parameters
    ----------
    path : str or path
    encoding : str, default="utf-8"

    Returns
    -------
    X : list of str
    y : list of lists of (start, end, label)

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "a.jsonl")
    ...     _ = path.write_text('{"text": "Ada sings", "label": [[0, 3, "PER"]]}')
    ...     read_jsonl(path)
    (['Ada sings'], [[(0, 3, 'PER')]])
    """
    X, y, annotated, spellings = [], [], False, Spellings()
    for where, text, record in stream_records(path, encoding):
        if record.get("answer") in ("reject", "ignore"):
            continue
        annotated |= any(key in record for key in _SPAN_KEYS)
        spans: Any = next((record[key] for key in _SPAN_KEYS if record.get(key)), [])
        X.append(text)
        spans = spans if isinstance(spans, list) else [spans]
        y.append([_span(span, where, text, spellings) for span in spans])
    if not annotated:
        raise ValueError(
            f"{path} has no accepted line with one of the keys {list(_SPAN_KEYS)}."
        )
    return X, y


def stream_records(
    path: StrPath, encoding: str
) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """Each line's location, its text, and all of its keys in lower case."""
    for number, line in enumerate(read_lines(path, encoding), 1):
        if not line.strip():
            continue
        where = f"{path}, line {number}"
        try:
            record = json.loads(line)
        except (ValueError, RecursionError) as error:
            raise ValueError(
                f"{where} is not JSON ({error}). Write one object on each line."
            ) from error
        record = _lower_keys(record) if isinstance(record, dict) else {}
        text = next((record[key] for key in _TEXT_KEYS if key in record), None)
        if not isinstance(text, str):
            raise ValueError(
                f'{where} is {reprlib.repr(line)}, but must be one object with a "text".'
            )
        yield where, text, record


def _lower_keys(record: dict[str, Any]) -> dict[str, Any]:
    return {key.lower(): value for key, value in record.items()}


def _span(span: Any, where: str, text: str, spellings: Spellings) -> Triple:
    fields = span
    if isinstance(span, dict):
        span = _lower_keys(span)
        fields = [
            span.get(key, span.get(f"{key}_offset"))
            for key in ("start", "end", "label")
        ]
    try:
        start, end, label = check_span(fields, f"{where}: a span", len(text))
    except TypeError as error:
        raise ValueError(str(error)) from error
    if isinstance(span, dict) and span.get("text") not in (None, text[start:end]):
        raise ValueError(
            f"{where}: the span {span['text']!r} has the offsets of {text[start:end]!r}. They "
            "must count characters, not bytes or UTF-16 units."
        )
    return start, end, spellings.check(label, where)


def read_segmented(path: StrPath, *, encoding: str = "utf-8") -> list[list[str]]:
    """Read a sentence from each line, with any white space between its words.

    Parameters
    ----------
    path : str or path
    encoding : str, default="utf-8"

    Returns
    -------
    list of lists of str
        Without the empty lines.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "a.txt")
    ...     _ = path.write_text("我  爱 北京\\n", "gbk")
    ...     read_segmented(path, encoding="gbk")
    [['我', '爱', '北京']]
    """
    sentences = list(filter(None, map(str.split, read_lines(path, encoding))))
    if max(map(len, sentences), default=0) < 2:
        raise ValueError(f"{path} has no line with spaces between words.")
    return sentences
