"""From the taggers' spans over tokens, and the rules' matches, to spans over characters."""

from bisect import bisect_right
from itertools import chain
from typing import Any

import numpy as np

from .._data import split_ragged
from .._meta import as_input_for, predict_spans, unwrap
from .._utils import Array, offsets_of
from ..spans import TextSpan, make_text_spans
from ..spans._tags import Triple
from ._layers import Overlap, merge
from ._tokens import TextTokens

#: Layers share a span's probability, since each sees only some of the spans. So each proposes
#: spans as if their odds were this much higher, and those over `_MIN_PROBABILITY` are kept.
_ODDS, _MIN_PROBABILITY = 10.0, 0.2


def find_spans(
    taggers: list[Any],
    overlaps: list[Overlap],
    texts: list[str],
    tokens: TextTokens,
    barriers: Array,
    matches: list[list[Triple]] | None,
    threshold: float,
) -> list[list[TextSpan]]:
    """Each text's spans. None crosses a barrier, and the rules' `matches` are among them."""
    around = barriers
    if matches is not None:
        around = np.concatenate([barriers, *tokens.bounds_of(matches)])
    if not taggers[1:]:
        rows = _predict(taggers[0], texts, tokens, around, 1, threshold)
    else:
        # An outer span may hold a rule's match.
        limits = [barriers, *[around] * (len(taggers) - 1)]
        threshold = max(threshold, _MIN_PROBABILITY)
        layers = [
            _predict(tagger, texts, tokens, limit, _ODDS, threshold)
            for tagger, limit in zip(taggers, limits, strict=True)
        ]
        rows = [merge(chain(*own), overlaps) for own in zip(*layers, strict=True)]
    for i, own in enumerate(matches or []):
        if own:
            rows[i] = _with_matches(texts[i], rows[i], own, overlaps)
    return rows


def _predict(
    model: Any,
    texts: list[str],
    tokens: TextTokens,
    barriers: Array,
    odds: float,
    threshold: float,
) -> list[list[TextSpan]]:
    X = as_input_for(model, tokens.sentences)
    if len(barriers) or odds != 1:
        tagger, X = unwrap(model, X)
        opens = np.zeros(len(tokens.words) + 1, bool)
        opens[np.concatenate(tokens.covering(barriers, barriers))] = True
        rows = tagger._find_spans(X, opens[:-1], odds)
    else:
        rows = predict_spans(model, X)
    fields = list(chain.from_iterable(chain.from_iterable(rows)))
    if not fields:
        return [[] for _ in texts]
    counts = np.fromiter(map(len, rows), np.int64, len(rows))
    owners = np.arange(len(rows)).repeat(counts)
    firsts, origins = tokens.offsets[owners], tokens.origins[owners]
    starts = tokens.starts[firsts + fields[::4]] - origins
    ends = tokens.ends[firsts + fields[1::4] - 1] - origins
    sources = list(map(texts.__getitem__, owners.tolist()))
    spans = make_text_spans(
        sources, starts.tolist(), ends.tolist(), fields[2::4], fields[3::4]
    )
    found = split_ragged(spans, offsets_of(counts))
    if threshold or (starts >= ends).any():  # as for a lone line break
        return [
            [s for s in row if s.text and s.probability >= threshold] for row in found
        ]
    return found


def _with_matches(
    text: str, spans: list[TextSpan], matches: list[Triple], overlaps: list[Overlap]
) -> list[TextSpan]:
    """The matches, and the spans that lie apart from them or hold them as training spans did."""
    n = len(matches)
    certain = make_text_spans(
        [text] * n, *map(list, zip(*matches, strict=True)), [1.0] * n
    )
    starts = [start for start, *_ in matches]
    outside = [
        span
        for span in spans
        if not (i := bisect_right(starts, span.start)) or matches[i - 1][1] < span.end
    ]
    return merge([*certain, *outside], overlaps)
