"""Tagged text for a notebook."""

import unicodedata
from dataclasses import dataclass
from html import escape
from typing import Any

from .._data import (
    WORD,
    check_labels,
    check_sentences,
    check_strings,
    list_rows,
    split_ragged,
)
from .._meta import are_sequences
from ..spans._tags import (
    LabelNames,
    are_spans,
    check_span,
    infer_scheme,
    likely_names,
    name_labels,
    parse_for_scoring,
)

#: A span's start, stop and label, and perhaps its probability.
_Mark = tuple[int, int, str, float | None]
#: Hues that are easy to tell apart, and are pale enough for black text.
_HUES = 210, 48, 135, 330, 265, 20, 180, 85
_MARK_STYLE = "color:#111;padding:.15em .3em;margin:0 1px;border-radius:.3em"
_NOTE_STYLE = "margin-left:.4em;font-weight:600"


@dataclass(frozen=True, repr=False)
class Highlighted:
    """Shows as coloured text in a notebook, and with brackets elsewhere.

    Attributes
    ----------
    html : str
        A fragment in which all text and labels are escaped.
    text : str
    """

    html: str
    text: str

    def _repr_html_(self) -> str:
        return self.html

    def __repr__(self) -> str:
        return self.text


def highlight(X: Any, y: Any, *, label_names: LabelNames = None) -> Highlighted:
    """Sentences or strings, with their spans marked.

    Parameters
    ----------
    X : list of sentences, or of strings
    y : list of lists of labels, or of spans
        From ``predict`` or ``predict_spans``, or the true ones. Spans in strings count
        characters. A span that starts within an earlier one is cut short.
    label_names : mapping or list, default=None
        The tag that each integer or custom label stands for.

    Examples
    --------
    >>> highlight([["Ada", "likes", "New", "York"]], [["B-PER", "O", "B-LOC", "I-LOC"]])
    [Ada PER] likes [New York LOC]
    """
    samples, rows = list_rows(X, "X"), list_rows(y, "y")
    if len(samples) != len(rows) or (rows and not are_sequences(rows)):
        raise ValueError("y needs a list of labels or of spans for each sample of X.")
    if all(isinstance(sample, str) for sample in samples):
        parts = [[(c, "") for c in text] for text in check_strings(samples)]
        marks = _from_spans(rows, parts)
    else:
        sentences = check_sentences(samples)
        sentences.require({WORD}, "highlight shows")
        words = split_ragged(sentences.column(WORD).unpack(), sentences.offsets)
        parts = list(map(_spaced, words))
        if are_spans(rows) or not any(len(row) for row in rows if row is not None):
            marks = _from_spans(rows, parts)
        else:
            marks = _from_tags(rows, sentences.offsets, label_names)

    labels = sorted({mark[2] for row in marks for mark in row})
    hues = {label: _HUES[i % 8] + 13 * (i // 8) for i, label in enumerate(labels)}
    lines = [_render(*pair, hues) for pair in zip(parts, marks, strict=True)]
    style = "line-height:2;white-space:pre-wrap"
    # The class keeps MathJax away from dollar signs.
    html = "".join(
        f'<div class="tex2jax_ignore mathjax_ignore" style="{style}">{h}</div>'
        for h, _ in lines
    )
    return Highlighted(html, "\n".join(text for _, text in lines))


def _spaced(tokens: list[str]) -> list[tuple[str, str]]:
    """Each token and the gap after it. Chinese characters need none."""
    wide = [len(t) == 1 and unicodedata.east_asian_width(t) in "WF" for t in tokens]
    return [
        (token, "" if t + 1 == len(tokens) or (wide[t] and wide[t + 1]) else " ")
        for t, token in enumerate(tokens)
    ]


def _from_spans(rows: list[Any], parts: list[Any]) -> list[list[_Mark]]:
    marks: list[list[_Mark]] = [[] for _ in rows]
    for s, row in enumerate(rows):
        for k, span in enumerate([] if row is None else row):
            triple = check_span(span, f"y[{s}][{k}]", len(parts[s]))
            marks[s].append((*triple, getattr(span, "probability", None)))
    return marks


def _from_tags(
    rows: list[Any], offsets: Any, label_names: LabelNames
) -> list[list[_Mark]]:
    given = check_labels(rows, like=("X", offsets))
    labels = name_labels(given, likely_names(given, label_names))
    if infer_scheme(labels) is None:
        positions = (labels.codes >= 0).nonzero()[0]
        spans = [(t, t + 1, str(labels.values[labels.codes[t]])) for t in positions]
    else:
        reading = parse_for_scoring(labels, labels)[0]
        spans = [
            (a, b, reading.types[reading.type_ids[a]])
            for a, b in zip(*reading.spans(), strict=True)
        ]
    marks: list[list[_Mark]] = [[] for _ in rows]
    for start, stop, label in spans:
        s = offsets.searchsorted(start, side="right") - 1
        marks[s].append((start - offsets[s], stop - offsets[s], label, None))
    return marks


def _render(
    parts: list[tuple[str, str]], marks: list[_Mark], hues: dict[str, int]
) -> tuple[str, str]:
    """One sample, as HTML and as plain text."""
    html, text, done = [], [], 0
    for start, stop, label, probability in sorted(marks, key=lambda m: (m[0], -m[1])):
        if stop <= done:
            continue
        before = "".join(map("".join, parts[done:start]))
        last, gap = parts[stop - 1]
        inside = "".join(map("".join, parts[max(start, done) : stop - 1])) + last
        note = label if probability is None else f"{label} {probability:.2f}".strip()
        style = f"background:hsl({hues[label]},85%,85%);{_MARK_STYLE}"
        small = f'<small style="{_NOTE_STYLE}">{escape(note)}</small>' if note else ""
        mark = f'<mark style="{style}">{escape(inside)}{small}</mark>'
        html.append(escape(before) + mark + gap)
        text.append(f"{before}[{inside}{' ' * bool(note)}{note}]{gap}")
        done = stop
    rest = "".join(map("".join, parts[done:]))
    return "".join(html) + escape(rest), "".join(text) + rest
