"""From the taggers' spans over tokens, and the rules' matches, to spans over characters."""

from bisect import bisect_right
from dataclasses import dataclass
from itertools import chain
from operator import lt
from typing import Any

import numpy as np

from .._data import split_ragged
from .._meta import as_input_for, unwrap
from .._utils import Array, Record, offsets_of
from ..spans import TextSpan, make_text_spans
from ..spans._tags import Triple
from ..taggers import BaseTagger
from ._layers import Overlap, merge
from ._tokens import TextTokens


@dataclass(eq=False, repr=False)
class Merging(Record):
    """How the spans of several layers become one list.

    Layers share a span's probability, since each sees only some of the spans. So each proposes
    spans as if their odds were `odds` times as high, and those from `min_probability` are kept.
    """

    #: The ways in which training spans overlapped.
    overlaps: list[Overlap]
    odds: float = 10.0
    min_probability: float = 0.2


def find_spans(
    taggers: list[Any],
    merging: Merging,
    texts: list[str],
    tokens: TextTokens,
    barriers: Array,
    matches: list[list[Triple]] | None,
    threshold: float,
) -> list[list[TextSpan]]:
    """Each text's spans. None crosses a barrier, and the rules' `matches` are among them."""
    around, overlaps = barriers, merging.overlaps
    if matches is not None:
        around = np.concatenate([barriers, *tokens.bounds_of(matches)])
    if not taggers[1:]:
        rows = _predict(taggers[0], texts, tokens, around, 1, threshold)
    else:
        # An outer span may hold a rule's match.
        limits = [barriers, *[around] * (len(taggers) - 1)]
        threshold = max(threshold, merging.min_probability)
        layers = [
            _predict(tagger, texts, tokens, limit, merging.odds, threshold)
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
    tagger, X = model, tokens.sentences
    if not isinstance(model, BaseTagger):
        tagger, X = unwrap(model, as_input_for(model, X))
    if len(barriers) or odds != 1:
        opens = np.zeros(len(tokens.words) + 1, bool)
        opens[np.concatenate(tokens.covering(barriers, barriers))] = True
        rows = tagger._find_spans(X, opens[:-1], odds)
    else:
        rows = tagger.predict_spans(X)
    fields = list(chain.from_iterable(chain.from_iterable(rows)))
    if not fields:
        return [[] for _ in texts]
    counts = np.fromiter(map(len, rows), np.int64, len(rows))
    owners = np.arange(len(rows)).repeat(counts)
    firsts, origins = tokens.offsets[owners], tokens.origins[owners]
    starts = (tokens.starts[firsts + fields[::4]] - origins).tolist()
    ends = (tokens.ends[firsts + fields[1::4] - 1] - origins).tolist()
    spans = make_text_spans(
        texts,
        owners.tolist(),
        starts,
        ends,
        fields[2::4],
        fields[3::4],
    )
    found = split_ragged(spans, offsets_of(counts))
    if threshold or not all(map(lt, starts, ends)):  # as for a lone line break
        return [
            [s for s in row if s.start < s.end and s.probability >= threshold]
            for row in found
        ]
    return found


def _with_matches(
    text: str, spans: list[TextSpan], matches: list[Triple], overlaps: list[Overlap]
) -> list[TextSpan]:
    """The matches, and the spans that lie apart from them or hold them as training spans did."""
    n = len(matches)
    certain = make_text_spans(
        [text], [0] * n, *map(list, zip(*matches, strict=True)), [1.0] * n
    )
    starts = [start for start, *_ in matches]
    outside = [
        span
        for span in spans
        if not (i := bisect_right(starts, span.start)) or matches[i - 1][1] < span.end
    ]
    return merge([*certain, *outside], overlaps)
