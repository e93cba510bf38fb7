"""The tokens that a SpanExtractor's taggers see: the tokenizer's, cut, and with line breaks."""

from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from .._data import LINE_BREAK, Sentences, Strings, locate_tokens
from .._utils import Array, Record, offsets_of
from ..spans._tags import Triple
from ._cuts import Cuts

#: The token for an empty line.
PARAGRAPH_BREAK = 2 * LINE_BREAK
#: No text is wrapped at fewer characters.
_MIN_MARGIN = 30


class TextTokens(NamedTuple):
    """The tokens of some texts. Characters are counted through all of the texts.

    A line break starts where the next token does, and ends where the last one did. So a span
    that starts or ends with one loses it.
    """

    words: Strings
    #: Text i has the tokens ``offsets[i]:offsets[i + 1]``, and starts at the character
    #: ``origins[i]``.
    offsets: Array
    origins: Array
    starts: Array
    ends: Array

    @classmethod
    def of(cls, texts: list[str], tokenizer: Any) -> "TextTokens":
        words, offsets, spans = locate_tokens(texts, tokenizer)
        origins = offsets_of(np.fromiter(map(len, texts), np.int64, len(texts)) + 1)
        shifts = origins[:-1].repeat(offsets[1:] - offsets[:-1])
        return cls(words, offsets, origins, spans[:, 0] + shifts, spans[:, 1] + shifts)

    @property
    def sentences(self) -> Sentences:
        return Sentences(self.words, self.offsets)

    def bounds_of(self, spans: list[list[Triple]]) -> tuple[Array, Array]:
        """The starts and the ends of each text's spans, as this counts characters."""
        shifts = np.repeat(self.origins[:-1], list(map(len, spans)))
        starts, ends = ([span[i] for row in spans for span in row] for i in (0, 1))
        return np.array(starts, np.int64) + shifts, np.array(ends, np.int64) + shifts

    def covering(self, starts: Array, ends: Array) -> tuple[Array, Array]:
        """The first token that each of these spans touches, and one past the last."""
        return np.searchsorted(self.ends, starts, "right"), np.searchsorted(
            self.starts, ends
        )

    def within(self, characters: Array) -> tuple[Array, Array]:
        """For those of these positions that lie within a token: that token, and where."""
        characters = np.unique(characters)
        tokens, stops = self.covering(characters, characters)
        inside = tokens < stops
        return tokens[inside], characters[inside] - self.starts[tokens[inside]]

    def cut_at(self, characters: Array) -> "TextTokens":
        """With a token boundary at each of these positions."""
        tokens, positions = self.within(characters)
        if not len(tokens):
            return self
        chosen, firsts = np.unique(tokens, return_index=True)
        inner, pieces = positions.tolist(), list[str]()
        runs = pairwise([*firsts.tolist(), len(tokens)])
        for word, (a, b) in zip(self.words.take(chosen).unpack(), runs, strict=True):
            pieces += (word[i:j] for i, j in pairwise([0, *inner[a:b], None]))
        order = np.insert(np.arange(len(self.words)), tokens, tokens)
        order[np.isin(order, chosen)] = len(self.words) + np.arange(len(pieces))
        cuts = self.starts[tokens] + positions
        return self._replace(
            words=Strings.concatenate([self.words, Strings.pack(pieces)]).take(order),
            offsets=self.offsets + np.searchsorted(tokens, self.offsets),
            starts=np.insert(self.starts, tokens + 1, cuts),
            ends=np.insert(self.ends, tokens, cuts),
        )

    def line_ends_before(self, texts: list[str]) -> Array | None:
        """For each token, the number of line ends since the last in its text; None if all are 0."""
        joined = " ".join(texts)
        if not any(map(joined.__contains__, "\n\r\f\x85\u2028\u2029")):
            return None
        codes = np.frombuffer(
            f"{joined} ".encode("utf-32-le", "surrogatepass"), np.uint32
        )
        is_end = np.isin(codes, [ord("\n"), 0x85, 0x2028])
        is_end[:-1] |= (codes[:-1] == ord("\r")) & (codes[1:] != ord("\n"))
        totals = offsets_of(is_end + 2 * np.isin(codes, [ord("\f"), 0x2029]))
        counts = totals[self.starts] - totals[np.roll(self.ends, 1)]
        counts[self.offsets[self.offsets < len(counts)]] = 0
        return counts

    def with_breaks(
        self, before: Array, names: list[str], choices: Array
    ) -> "TextTokens":
        """With the token ``names[choices[i]]`` put before the token ``before[i]``."""
        order = np.insert(np.arange(len(self.words)), before, len(self.words) + choices)
        return self._replace(
            words=Strings.concatenate([self.words, Strings.pack(names)]).take(order),
            offsets=self.offsets + np.searchsorted(before, self.offsets),
            starts=np.insert(self.starts, before, self.starts[before]),
            ends=np.insert(self.ends, before, self.ends[before - 1]),
        )


@dataclass(eq=False, repr=False)
class Layout(Record):
    """What the training texts showed about tokens and lines.

    Attributes
    ----------
    cuts : Cuts
    breaks : list of str
        The tokens for line breaks that the taggers know. Without any, breaks are white space.
    crosses_paragraphs : bool
        Whether a span may cross an empty line.
    """

    cuts: Cuts = field(default_factory=Cuts)
    breaks: list[str] = field(default_factory=list)
    crosses_paragraphs: bool = False

    def _is_consistent(self) -> bool:
        return self.breaks == sorted({LINE_BREAK, PARAGRAPH_BREAK} & set(self.breaks))

    def extended(
        self, texts: list[str], tokens: TextTokens, spans: list[list[Triple]]
    ) -> "Layout":
        """With what these texts, the tokenizer's tokens of them and their spans show."""
        bounds = tokens.bounds_of(spans)
        firsts, stops = tokens.covering(*bounds)
        inner = tokens.within(np.concatenate(bounds))
        whole = np.setdiff1d(
            np.append(firsts, stops - 1)[np.tile(firsts < stops, 2)], inner[0]
        )
        cuts = self.cuts.extended(tokens.sentences, *inner, whole)
        if (counts := tokens.line_ends_before(texts)) is None:
            return replace(self, cuts=cuts)
        seen = {LINE_BREAK * n for n in np.unique(counts.clip(max=2)).tolist() if n}
        if _is_wrapped(texts):
            seen -= {LINE_BREAK}
        totals = offsets_of(counts > 1)
        crosses = (totals[stops] > totals[np.minimum(firsts + 1, len(counts))]).any()
        breaks = sorted(seen | set(self.breaks))
        return Layout(cuts, breaks, self.crosses_paragraphs or bool(crosses))

    def apply(
        self, texts: list[str], tokens: TextTokens, edges: Array | None = None
    ) -> tuple[TextTokens, Array]:
        """The tokens for the taggers, also cut at the `edges`; and the barriers to spans.

        Those are the positions before and after each empty line and, if the taggers know no
        line breaks, each break that seems to end an item.
        """
        positions = [] if edges is None else [edges]
        if self.cuts:
            chosen, within = self.cuts.positions(tokens.sentences)
            positions.append(tokens.starts[chosen] + within)
        tokens = tokens.cut_at(np.concatenate(positions)) if positions else tokens
        if (counts := tokens.line_ends_before(texts)) is None:
            return tokens, np.empty(0, np.int64)
        is_stop = counts > 1
        if LINE_BREAK not in self.breaks:
            for t in np.flatnonzero(counts == 1).tolist():
                row = int(np.searchsorted(tokens.offsets, t, side="right")) - 1
                is_stop[t] = _ends_item(
                    texts[row], int(tokens.ends[t - 1] - tokens.origins[row])
                )
        stops = np.flatnonzero(is_stop & (not self.crosses_paragraphs))
        barriers = np.concatenate([tokens.ends[stops - 1], tokens.starts[stops]])
        if self.breaks:
            before = np.flatnonzero(counts >= len(self.breaks[0]))
            choices = (counts[before] > 1) * (len(self.breaks) - 1)
            tokens = tokens.with_breaks(before, self.breaks, choices)
        return tokens, barriers


def _ends_item(text: str, end: int) -> bool:
    """Whether the line that ends here is short and no prose: a heading, or an entry of a list."""
    line = text[max(end - _MIN_MARGIN, 0) : end].splitlines()[-1]
    return len(line) < _MIN_MARGIN and not any(map(str.islower, line.split()))


def _is_wrapped(texts: list[str]) -> bool:
    """Whether lines mostly end at a margin, in mid-sentence, where a break says nothing."""
    ends = [
        (len(line), line[-1])
        for text in texts
        for line, following in pairwise(map(str.strip, text.splitlines()))
        if line and following
    ]
    margin = np.percentile([length for length, _ in ends] or [0], 90)
    n_full = sum(
        length >= max(0.75 * margin, _MIN_MARGIN) and last not in ".!?:;。！？"
        for length, last in ends
    )
    return 2 * n_full > len(ends)
