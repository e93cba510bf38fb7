"""Span offsets as tools count them, turned into Python's."""

import re
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, Literal, NamedTuple

import numpy as np

from ...spans._tags import Triple

type Unit = Literal["characters", "utf-16"]

_ASTRAL = re.compile("[\U00010000-\U0010ffff]")
#: Two characters that a span's edge should not come between.
_WITHIN_WORD = re.compile(r"[^\W\d_\u0e00-\U0010ffff]{2}|\d\d")


class GivenSpan(NamedTuple):
    """A span as a file gives it."""

    start: int
    end: int
    label: str
    #: Its text, if the file repeats that.
    quoted: str | None = None


class Annotated(NamedTuple):
    """A text with its spans, and its location for messages."""

    where: str
    text: str
    spans: list[GivenSpan]


@dataclass(frozen=True)
class _Counting:
    """One way to count offsets. The fields are the readers' options."""

    offsets: Unit
    crlf_length: int
    inclusive_end: bool

    def locate(self, sample: Annotated) -> list[Triple | None]:
        """Each span in Python's offsets; None if it cannot be meant this way."""
        text = sample.text
        bounds = [(span.start, span.end + self.inclusive_end) for span in sample.spans]
        if bounds and (self.offsets == "utf-16" or self.crlf_length == 1):
            codes = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)
            sizes = 1 + (codes > 0xFFFF) * (self.offsets == "utf-16")
            if self.crlf_length == 1:
                sizes[1:] -= (codes[:-1] == ord("\r")) & (codes[1:] == ord("\n"))
            index = {n: i for i, n in enumerate([0, *sizes.cumsum().tolist()])}
            bounds = [(index.get(a, -1), index.get(b, -1)) for a, b in bounds]
        return [
            (a, b, span.label)
            if 0 <= a < b <= len(text) and _agree(span.quoted, text[a:b])
            else None
            for span, (a, b) in zip(sample.spans, bounds, strict=True)
        ]


def _agree(quoted: str | None, covered: str) -> bool:
    """Tools quote a line break as a space, or as a backslash and an n."""
    if quoted is None or quoted == covered:
        return True
    return quoted.replace("\\n", " ").split() == covered.replace("\\n", " ").split()


def locate_spans(
    samples: list[Annotated],
    offsets: Unit | None = None,
    crlf_length: int | None = None,
    inclusive_end: bool | None = None,
) -> list[list[Triple]]:
    """Each text's spans, under the one way of counting that fits them all.

    An option that is None is found from the spans: they lie within their texts, cover
    what they quote, and seldom cut a word.
    """
    texts = [sample.text for sample in samples if sample.spans]
    has_astral = any(_ASTRAL.search(text) for text in texts if not text.isascii())
    units: list[Unit] = ["characters", "utf-16"]
    units = [offsets] if offsets else units[: 1 + has_astral]
    lengths = (
        [crlf_length] if crlf_length else [2, 1][: 1 + any("\r\n" in t for t in texts)]
    )
    countings = [
        _Counting(*pair, bool(inclusive_end)) for pair in product(units, lengths)
    ]
    readings = {counting: _read(samples, counting) for counting in countings}
    are_quoted = all(span.quoted for sample in samples for span in sample.spans)
    if inclusive_end is None and are_quoted:
        others = [replace(counting, inclusive_end=True) for counting in countings]
        readings |= {counting: _read(samples, counting) for counting in others}
    furthest = max(readings, key=lambda counting: len(readings[counting]))
    if (n := len(readings[furthest])) < len(samples):
        raise _misfit_error(samples[n], furthest)
    whole = {counting: y for counting, y in readings.items() if len(y) == n}
    y = readings[furthest] if are_quoted else _choose(samples, whole)
    if inclusive_end is None and not are_quoted:
        _refuse_short_ends(samples, y)
    if offsets is None and not are_quoted:
        _refuse_cut_words(samples, y)
    return y


def _read(samples: list[Annotated], counting: _Counting) -> list[list[Triple]]:
    """The spans of the texts before the first one that does not fit."""
    y = []
    for sample in samples:
        y.append(list(filter(None, counting.locate(sample))))
        if len(y[-1]) < len(sample.spans):
            return y[:-1]
    return y


def _misfit_error(sample: Annotated, counting: _Counting) -> ValueError:
    start, end, label, quoted = sample.spans[counting.locate(sample).index(None)]
    if quoted is not None and 0 <= start < end <= len(sample.text):
        return ValueError(
            f"{sample.where}: the span {quoted!r} has the offsets of "
            f"{sample.text[start:end]!r}. They must count characters or UTF-16 units."
        )
    advice = " If ends are inclusive, pass inclusive_end=True." if start == end else ""
    return ValueError(
        f"{sample.where}: the span {(start, end, label)} needs 0 <= start < end <= "
        f"{len(sample.text)}, its text's length.{advice}"
    )


def _cuts_word(text: str, position: int) -> bool:
    return position > 0 and bool(_WITHIN_WORD.match(text, position - 1))


def _count_odd_edges(text: str, start: int, end: int) -> int:
    """White space at a span's end is not odd: a double click selects it."""
    return text[start].isspace() + _cuts_word(text, start) + _cuts_word(text, end)


def _are_spaced(disputed: list[tuple[Annotated, Any]], counting: _Counting) -> bool:
    """Whether white space, or the text's end, surrounds each span."""
    edges = ((sample.text, spans[counting]) for sample, spans in disputed)
    return all(
        text[a].strip() and not (text[max(a - 1, 0) : a] + text[b : b + 1]).strip()
        for text, (a, b, _) in edges
    )


def _choose(
    samples: list[Annotated], readings: dict[_Counting, list[list[Triple]]]
) -> list[list[Triple]]:
    """The first reading if its spans stand between spaces, or one with far fewer odd edges."""
    disputed = [
        (samples[i], dict(zip(readings, spans, strict=True)))
        for i, rows in enumerate(zip(*readings.values(), strict=True))
        if rows.count(rows[0]) < len(rows)
        for spans in zip(*rows, strict=True)
        if len(set(spans)) > 1
    ]
    if _are_spaced(disputed, plainest := next(iter(readings))):
        return readings[plainest]
    n_odd = {
        counting: sum(
            _count_odd_edges(s.text, *spans[counting][:2]) for s, spans in disputed
        )
        for counting in readings
    }
    best = min(n_odd, key=n_odd.__getitem__)
    for rival in readings:
        if n_odd[rival] <= 3 * n_odd[best] and readings[rival] != readings[best]:
            sample, spans = next(d for d in disputed if d[1][best] != d[1][rival])
            option = "offsets" if best.offsets != rival.offsets else "crlf_length"
            choices = (
                f"{option}={getattr(c, option)!r} for {sample.text[slice(*spans[c][:2])]!r}"
                for c in (best, rival)
            )
            raise ValueError(
                f"{sample.where}: a span may be read in two ways, since some tools count an "
                f"emoji as two characters, or CRLF as one. Pass {', or '.join(choices)}."
            )
    return readings[best]


def _refuse_short_ends(samples: list[Annotated], y: list[list[Triple]]) -> None:
    short = [
        (sample.where, sample.text[start:end])
        for sample, spans in zip(samples, y, strict=True)
        for start, end, _ in spans
        if _cuts_word(sample.text, end) and not _cuts_word(sample.text, end + 1)
    ]
    if len(short) > max(2, 0.6 * sum(map(len, y))):
        raise ValueError(
            f"{short[0][0]}: the span {short[0][1]!r} ends one character before its word does, "
            "as most do here. Pass inclusive_end=True if that character belongs to it, and "
            "otherwise inclusive_end=False."
        )


def _refuse_cut_words(samples: list[Annotated], y: list[list[Triple]]) -> None:
    cut = [
        (where, text[start:end])
        for (where, text, _), spans in zip(samples, y, strict=True)
        for start, end, _ in spans
        if _count_odd_edges(text, start, end)
    ]
    if len(cut) > max(4, 0.6 * sum(map(len, y))):
        raise ValueError(
            f"{cut[0][0]}: the span {cut[0][1]!r} cuts a word, as most do here. Offsets must "
            "count characters from 0, and not tokens. If they do, pass offsets='characters'."
        )
