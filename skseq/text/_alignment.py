"""Character spans as tags of tokens."""

from typing import NamedTuple

import numpy as np

from .._data import split_ragged
from .._utils import offsets_of
from ..spans import spans_to_tags
from ..spans._tags import Triple
from ._layers import Overlap, overlaps_in, split_layers
from ._tokens import TextTokens


class Adjustment(NamedTuple):
    """A training span that could not be learned as it was given."""

    #: The text's row in `X`.
    row: int
    #: The span as it was given.
    span: Triple
    #: "blank", "widened" or "overlaps".
    reason: str
    #: What was learned in its place, if anything.
    used: Triple | None


class Alignment(NamedTuple):
    """Texts, and perhaps their spans, as an extractor's taggers see them."""

    #: The tokens of each text, with its line breaks.
    tokens: list[list[str]]
    #: Each token's start and end in its text.
    offsets: list[list[tuple[int, int]]]
    #: For each tagger, the IOB2 tags of each text.
    tags: list[list[list[str]]]


class Tagging(NamedTuple):
    """For each layer the tags of each text; and what the spans were like."""

    layers: list[list[list[str]]]
    overlaps: set[Overlap]
    adjustments: list[Adjustment]

    def layer(self, index: int) -> list[list[str]]:
        """A layer's tags. Past the last, that one's."""
        return self.layers[min(index, len(self.layers) - 1)]


def tag_tokens(
    tokens: TextTokens, given: list[list[Triple]], trimmed: list[list[Triple]]
) -> Tagging:
    """The tags for the `given` spans, which are `trimmed` of white space."""
    bounds = offsets_of(list(map(len, given)))
    rows = np.repeat(np.arange(len(given)), np.diff(bounds))
    starts, ends = tokens.bounds_of(trimmed)
    firsts, stops = tokens.covering(starts, ends)
    has_tokens = firsts < stops
    used = np.stack([starts, ends])
    used[:, has_tokens] = (
        tokens.starts[firsts[has_tokens]],
        tokens.ends[stops[has_tokens] - 1],
    )
    is_exact = has_tokens & (used == [starts, ends]).all(axis=0)
    spans = [span for row in given for span in row]
    edges = (np.stack([firsts, stops]) - tokens.offsets[rows]).tolist()
    by_token = list(zip(*edges, (label for *_, label in spans), strict=True))

    adjustments = []
    for i in np.flatnonzero(~is_exact).tolist():
        start, end = (used[:, i] - tokens.origins[rows[i]]).tolist()
        outcome = (
            ("widened", (start, end, spans[i][2])) if has_tokens[i] else ("blank", None)
        )
        adjustments.append(Adjustment(int(rows[i]), spans[i], *outcome))

    by_text, overlaps, lengths = [], set[Overlap](), np.diff(tokens.offsets).tolist()
    for row, own in enumerate(split_ragged(by_token, bounds)):
        layers = split_layers([span for span in own if span[0] < span[1]])
        by_text.append([spans_to_tags(layer, lengths[row]) for layer in layers])
        if layers[1:]:
            overlaps |= overlaps_in(placed := set().union(*layers))
            adjustments += (
                Adjustment(row, span, "overlaps", None)
                for span, located in zip(given[row], own, strict=True)
                if located not in placed and located[0] < located[1]
            )
    depth = max(map(len, by_text), default=1)
    # A text with fewer layers has its innermost spans in the others.
    tags = [
        [own[k if k < len(own) else min(len(own) - 1, 1)] for own in by_text]
        for k in range(depth)
    ]
    return Tagging(tags, overlaps, sorted(adjustments, key=lambda a: a[:2]))
