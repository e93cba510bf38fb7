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
    read_scored,
)

#: A stretch of a sample, its label, and perhaps its probability.
_Mark = tuple[int, int, str, float | None]
#: Hues that stay apart, and are pale enough for black text.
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
        The tag that each integer or home-made label stands for.

    Examples
    --------
    >>> highlight([["Ada", "likes", "New", "York"]], [["B-PER", "O", "B-LOC", "I-LOC"]])
    [Ada PER] likes [New York LOC]
    """
    samples, rows = list_rows(X, "X"), list_rows(y, "y")
    if len(samples) != len(rows) or (rows and not are_sequences(rows)):
        raise ValueError("y needs a list of labels or of spans for each sample of X.")
    if all(isinstance(sample, str) for sample in samples):
        pieces = [
            [(character, "") for character in text] for text in check_strings(samples)
        ]
        marks = _given(rows, pieces)
    else:
        sentences = check_sentences(samples)
        sentences.require({WORD}, "highlight shows")
        pieces = list(
            map(
                _spaced,
                split_ragged(sentences.column(WORD).unpack(), sentences.offsets),
            )
        )
        is_given = are_spans(rows) or not any(
            map(len, filter(lambda r: r is not None, rows))
        )
        marks = (
            _given(rows, pieces)
            if is_given
            else _tagged(rows, sentences.offsets, label_names)
        )

    labels = sorted({mark[2] for own in marks for mark in own})
    hues = {label: _HUES[i % 8] + 13 * (i // 8) for i, label in enumerate(labels)}
    lines = [_render(*pair, hues) for pair in zip(pieces, marks, strict=True)]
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


def _given(rows: list[Any], pieces: list[Any]) -> list[list[_Mark]]:
    return [
        [
            (
                *check_span(span, f"y[{s}][{k}]", len(pieces[s])),
                getattr(span, "probability", None),
            )
            for k, span in enumerate([] if row is None else row)
        ]
        for s, row in enumerate(rows)
    ]


def _tagged(
    rows: list[Any], offsets: Any, label_names: LabelNames
) -> list[list[_Mark]]:
    given = check_labels(rows, like=("X", offsets))
    labels = name_labels(given, likely_names(given, label_names))
    if infer_scheme(labels) is None:
        spans = [
            (t, t + 1, str(labels.values[c]))
            for t, c in enumerate(labels.codes)
            if c >= 0
        ]
    else:
        reading = read_scored(labels, labels)[0]
        spans = [
            (a, b, reading.types[reading.kind[a]])
            for a, b in zip(*reading.spans(), strict=True)
        ]
    marks: list[list[_Mark]] = [[] for _ in rows]
    for start, stop, label in spans:
        s = offsets.searchsorted(start, side="right") - 1
        marks[s].append((start - offsets[s], stop - offsets[s], label, None))
    return marks


def _render(
    pieces: list[tuple[str, str]], marks: list[_Mark], hues: dict[str, int]
) -> tuple[str, str]:
    """One sample, as HTML and as plain text."""
    html, text, done = [], [], 0
    for start, stop, label, probability in sorted(marks, key=lambda m: (m[0], -m[1])):
        if stop <= done:
            continue
        before = "".join(map("".join, pieces[done:start]))
        inside = (
            "".join(map("".join, pieces[max(start, done) : stop - 1]))
            + pieces[stop - 1][0]
        )
        note = label if probability is None else f"{label} {probability:.2f}".strip()
        style = f"background:hsl({hues[label]},85%,85%);{_MARK_STYLE}"
        small = f'<small style="{_NOTE_STYLE}">{escape(note)}</small>' if note else ""
        gap, done = pieces[stop - 1][1], stop
        html += [
            escape(before),
            f'<mark style="{style}">{escape(inside)}{small}</mark>',
            gap,
        ]
        text.append(f"{before}[{inside}{' ' * bool(note)}{note}]{gap}")
    rest = "".join(map("".join, pieces[done:]))
    return "".join(html) + escape(rest), "".join(text) + rest
