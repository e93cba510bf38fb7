"""Applying edits to raw texts with character spans, which may nest or cross."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from .._data import Sentences, check_strings, list_rows, locate_tokens, split_ragged
from ..spans._tags import Triple, check_spans, outer_first, trim_spans
from ._edits import Edits, Site, mention_options


class _Mention(NamedTuple):
    """A span's text, and the spans nested in it, by their offsets in that text."""

    text: str
    inner: tuple[Triple, ...]


class EditableSpans:
    """Spans move with their characters, and white space between tokens stays as it is."""

    def __init__(self, X: Any, y: Any) -> None:
        self.samples, rows = check_strings(X), list_rows(y, "y")
        self._spans = check_spans(rows, "y", list(map(len, self.samples)))
        self._trimmed = list(map(trim_spans, self.samples, self._spans))
        self._edges = [
            sorted(edge for span in row for edge in span[:2]) for row in self._spans
        ]
        self.labels = list(map(list, rows))
        tokens = locate_tokens(self.samples)
        self.words = Sentences(tokens.words, tokens.offsets)
        self._starts, self._ends = (
            split_ragged(column, tokens.offsets) for column in tokens.spans.T.tolist()
        )

    def swaps(
        self, dictionaries: Mapping[str, Any], probability: float
    ) -> list[list[Site]]:
        """For each text, its spans. Each may become any distinct mention of its type."""
        found = [list(self._mentions(s)) for s in range(len(self.samples))]
        by_type: dict[str, dict[_Mention, _Mention]] = defaultdict(dict)
        for row in found:
            for *_, name, mention in row:
                by_type[name][mention] = mention
        options = mention_options(by_type, dictionaries)
        return [
            [Site(a, b, options[name], probability) for a, b, name, _ in row]
            for row in found
        ]

    def _mentions(self, s: int) -> Iterator[tuple[int, int, str, _Mention]]:
        """The tokens, type and content of each span that can be swapped, outer ones first.

        Spans with the same bounds are one mention, whose type is all their labels.
        """
        labels: dict[tuple[int, int], list[str]] = defaultdict(list)
        for start, end, label in sorted(set(self._trimmed[s]), key=outer_first):
            labels[start, end].append(label)
        bounds, crossed = list(labels), set()
        for i, (start, end) in enumerate(bounds):
            within = bounds[i + 1 : bisect_left(bounds, end, key=lambda b: b[0])]
            if crossing := [other for other in within if other[1] > end]:
                crossed.update([(start, end), *crossing])
            first, stop = self._tokens_at(s, start, end)
            text = self.samples[s][start:end]
            if (
                (start, end) not in crossed
                and text == _single_spaced(text)
                and self._extent(s, first, stop) == (start, end)
            ):
                inner = [
                    (a - start, b - start, k) for a, b in within for k in labels[a, b]
                ]
                name = " + ".join(labels[start, end])
                yield first, stop, name, _Mention(text, tuple(inner))

    def _tokens_at(self, s: int, start: int, end: int) -> tuple[int, int]:
        """The tokens that these characters overlap."""
        return bisect_right(self._ends[s], start), bisect_left(self._starts[s], end)

    def _extent(self, s: int, first: int, stop: int) -> tuple[int, int]:
        """The characters of these tokens."""
        return self._starts[s][first], self._ends[s][stop - 1]

    def may_replace(self, s: int, site: Site) -> bool:
        """Where no span starts or ends inside, and any white space is a single space."""
        start, end = self._extent(s, site.start, site.stop)
        text, edges = self.samples[s][start:end], self._edges[s]
        has_edge = bisect_right(edges, start) < bisect_left(edges, end)
        return not has_edge and text == _single_spaced(text)

    def droppable(self, s: int) -> Iterable[int]:
        """Tokens outside spans, except the one that separates two."""
        kept = np.zeros(len(self._starts[s]), bool)
        for start, end, _ in self._spans[s]:
            kept[slice(*self._tokens_at(s, start, end))] = True
        kept[np.flatnonzero(kept)[:-1] + 1] = True
        return np.flatnonzero(~kept).tolist()

    def apply(self, s: int, edits: Edits) -> tuple[str, list[Triple]] | None:
        """The changed text and spans; None if no word is left."""
        text, pieces, spans = self.samples[s], [], set()
        # For each edit: its characters, and how far the text after it has moved.
        starts, ends, shifts, previous = [0], [0], [0], ""
        for first, stop, option in edits:
            start, end = self._extent(s, first, stop)
            if not isinstance(option, _Mention):
                option = _Mention(_single_spaced(option or ""), ())
            new, kept = option.text, text[ends[-1] : start]
            before, after = kept[-1:] or previous, text[end : end + 1]
            seams = [before + new[0], new[-1] + after] if new else [before + after]
            if any(map(_is_one_token, seams)):
                continue
            at = start + shifts[-1]
            spans |= {(at + a, at + b, label) for a, b, label in option.inner}
            pieces += [kept, new]
            previous = new[-1:] or before
            starts.append(start)
            ends.append(end)
            shifts.append(at + len(new) - end)

        def moved(offset: int) -> int:
            return offset + shifts[bisect_right(ends, offset) - 1]

        for span, (a, b, _) in zip(self._spans[s], self._trimmed[s], strict=True):
            edit = bisect_right(starts, a) - 1
            # The spans nested in a swapped mention go with it.
            if b > ends[edit] or (a, b) == (starts[edit], ends[edit]):
                spans.add((moved(span[0]), moved(span[1]), span[2]))
        text = "".join(pieces) + text[ends[-1] :]
        return (text, sorted(spans, key=outer_first)) if text.strip() else None


def _single_spaced(text: str) -> str:
    return " ".join(text.split())


@lru_cache(maxsize=2**16)
def _is_one_token(pair: str) -> bool:
    """Whether two characters would join, as when the hyphen between two words is dropped."""
    return locate_tokens([pair]).spans.tolist() == [[0, 2]]
