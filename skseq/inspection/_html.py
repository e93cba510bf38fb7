"""Tagged text for a notebook."""

import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any, NamedTuple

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
    outer_first,
    parse_for_scoring,
)

#: Hues that are easy to tell apart, and are pale enough for black text.
_HUES = 210, 48, 135, 330, 265, 20, 180, 85
_MARK_STYLE = "color:#111;padding:.15em .3em;margin:0 1px;border-radius:.3em"
_NOTE_STYLE = "margin-left:.4em;font-weight:600"


class _Mark(NamedTuple):
    """A span to show."""

    start: int
    stop: int
    label: str
    probability: float | None = None


class _Edge(NamedTuple):
    """Where a mark opens or closes. At a cut, it goes on after another mark has closed."""

    position: int
    mark: _Mark
    opens: bool
    is_cut: bool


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
        characters. Nested spans are shown nested. Of two that cross, the later is shown in
        parts, which "…" links in plain text; its label follows the last part.
    label_names : mapping or list, default=None
        The tag that each integer or custom label stands for.

    Examples
    --------
    >>> highlight([["Ada", "likes", "New", "York"]], [["B-PER", "O", "B-LOC", "I-LOC"]])
    [Ada PER] likes [New York LOC]
    >>> highlight(["Bank of China"], [[(0, 13, "ORG"), (8, 13, "LOC")]])
    [Bank of [China LOC] ORG]
    """
    samples, rows = list_rows(X, "X"), list_rows(y, "y")
    if len(samples) != len(rows) or (rows and not are_sequences(rows)):
        raise ValueError("y needs a list of labels or of spans for each sample of X.")
    parts: Sequence[Sequence[str]]
    if all(isinstance(sample, str) for sample in samples):
        parts = check_strings(samples)
        marks = _from_spans(rows, parts)
    else:
        sentences = check_sentences(samples)
        sentences.require({WORD}, "highlight shows")
        words = split_ragged(sentences.column(WORD).unpack(), sentences.offsets)
        if are_spans(rows) or not any(len(row) for row in rows if row is not None):
            marks = _from_spans(rows, words)
        else:
            marks = _from_tags(rows, sentences.offsets, label_names)
        parts = list(map(_spaced, words))
        marks = [[_Mark(2 * a, 2 * b - 1, k, p) for a, b, k, p in row] for row in marks]

    labels = sorted({mark.label for row in marks for mark in row})
    hues = {label: _HUES[i % 8] + 13 * (i // 8) for i, label in enumerate(labels)}
    lines = [_render(*pair, hues) for pair in zip(parts, marks, strict=True)]
    style = "line-height:2;white-space:pre-wrap"
    # The class keeps MathJax away from dollar signs.
    html = "".join(
        f'<div class="tex2jax_ignore mathjax_ignore" style="{style}">{h}</div>'
        for h, _ in lines
    )
    return Highlighted(html, "\n".join(text for _, text in lines))


def _spaced(tokens: list[str]) -> list[str]:
    """Each token, then the gap after it. Chinese characters need none."""
    wide = [len(t) == 1 and unicodedata.east_asian_width(t) in "WF" for t in tokens]
    parts = []
    for t, token in enumerate(tokens):
        parts += [
            token,
            "" if t + 1 == len(tokens) or (wide[t] and wide[t + 1]) else " ",
        ]
    return parts


def _from_spans(rows: list[Any], samples: Sequence[Any]) -> list[list[_Mark]]:
    marks = []
    for s, row in enumerate(rows):
        distinct = {
            check_span(span, f"y[{s}][{k}]", len(samples[s])): getattr(
                span, "probability", None
            )
            for k, span in enumerate([] if row is None else row)
        }
        marks.append([_Mark(*triple, p) for triple, p in distinct.items()])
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
        marks[s].append(_Mark(start - offsets[s], stop - offsets[s], label))
    return marks


def _edges(marks: list[_Mark]) -> Iterator[_Edge]:
    """Properly nested edges: of two that cross, the later is cut where the earlier ends."""
    waiting = sorted(marks, key=outer_first, reverse=True)
    ending = Counter(mark.stop for mark in marks)
    stack: list[_Mark] = []
    for position in sorted({*ending, *(mark.start for mark in marks)}):
        cut = []
        while ending[position]:
            mark = stack.pop()
            if is_cut := mark.stop > position:
                cut.append(mark)
            else:
                ending[position] -= 1
            yield _Edge(position, mark, opens=False, is_cut=is_cut)
        for mark in reversed(cut):
            stack.append(mark)
            yield _Edge(position, mark, opens=True, is_cut=True)
        while waiting and waiting[-1].start == position:
            stack.append(waiting.pop())
            yield _Edge(position, stack[-1], opens=True, is_cut=False)


def _markup(edge: _Edge, hue: int) -> tuple[str, str]:
    """One edge, as HTML and as plain text."""
    *_, label, probability = edge.mark
    if edge.opens:
        # The border sets a span off from an outer one of its own colour.
        colours = f"background:hsl({hue},85%,85%);border:1px solid hsl({hue},55%,60%)"
        tag = f'<mark title="{escape(label)}" style="{colours};{_MARK_STYLE}">'
        return tag, "[…" if edge.is_cut else "["
    if edge.is_cut:
        return "</mark>", "…]"
    note = label if probability is None else f"{label} {probability:.2f}".strip()
    if not note:
        return "</mark>", "]"
    return f'<small style="{_NOTE_STYLE}">{escape(note)}</small></mark>', f" {note}]"


def _render(
    parts: Sequence[str], marks: list[_Mark], hues: dict[str, int]
) -> tuple[str, str]:
    """One sample, as HTML and as plain text. The marks index `parts`."""
    html, text, done = [], [], 0
    for edge in _edges(marks):
        before, done = "".join(parts[done : edge.position]), edge.position
        tag, bracket = _markup(edge, hues[edge.mark.label])
        html.append(escape(before) + tag)
        text.append(before + bracket)
    rest = "".join(parts[done:])
    return "".join(html) + escape(rest), "".join(text) + rest
