"""Matching predicted spans to true ones. Spans may nest, cross or share their bounds.

Each public function gives, for each predicted span, the index of a true one, or -1.
"""

from heapq import heappop, heappush

import numpy as np

from .._utils import Array, ranges
from ._comparison import Comparison, FlatSpans


def exact_matches(both: Comparison) -> Array:
    """The true span with the same bounds and class."""
    keys = np.hstack([both.true, both.predicted])
    order, n = np.lexsort(keys), len(both.true.starts)
    is_first = np.diff(keys[:, order], prepend=-1).any(axis=0)
    firsts = np.empty(len(order), int)
    firsts[order] = order[is_first][is_first.cumsum() - 1]
    return np.where(firsts[n:] < n, firsts[n:], -1)


def closest_matches(both: Comparison) -> Array:
    """One to one: exact matches, then the other overlapping pairs, from the closest."""
    matches = exact_matches(both)
    taken = set()
    for t, p in _overlapping_pairs(both, *unmatched(both, matches)).T.tolist():
        if matches[p] < 0 and t not in taken:
            matches[p] = t
            taken.add(t)
    return matches


def shared_matches(both: Comparison) -> Array:
    """As `closest_matches`, but a prediction that is left over shares its closest true span."""
    matches = closest_matches(both)
    every, left_over = np.arange(len(both.true.starts)), np.flatnonzero(matches < 0)
    true, predicted = _overlapping_pairs(both, every, left_over)
    predicted, firsts = np.unique(predicted, return_index=True)
    matches[predicted] = true[firsts]
    return matches


def maximum_matches(both: Comparison) -> Array:
    """One to one: exact matches, then as many overlapping pairs of one class as possible.

    A sweep from left to right. A span that ends unmatched takes the open span of the other side
    that ends first. That is optimal: whatever that one could still overlap, the others do too.
    """
    matches = exact_matches(both)
    events = []
    sides = zip((both.true, both.predicted), unmatched(both, matches), strict=True)
    for side, (spans, ids) in enumerate(sides):
        for i, start, stop, k in np.transpose([ids, *spans.take(ids)]).tolist():
            # Ends sort before starts, so spans that only touch are never open together.
            events += [(k, start, True, stop, side, i), (k, stop, False, stop, side, i)]
    # For each side, a heap of the open, unmatched spans.
    heaps: list[list[tuple[int, int]]] = [[], []]
    for _, _, is_start, stop, side, i in sorted(events):
        own, others = heaps[side], heaps[1 - side]
        if is_start:
            heappush(own, (stop, i))
        elif own and own[0] == (stop, i):
            heappop(own)
            if others:
                other = heappop(others)[1]
                t, p = (other, i) if side else (i, other)
                matches[p] = t
    return matches


def unmatched(both: Comparison, matches: Array) -> tuple[Array, Array]:
    """The indices of the true spans, and of the predicted ones, that are in no pair."""
    uses = np.bincount(matches + 1, minlength=len(both.true.starts) + 1)[1:]
    return np.flatnonzero(uses == 0), np.flatnonzero(matches < 0)


def _overlapping_pairs(
    both: Comparison, true_ids: Array, predicted_ids: Array
) -> Array:
    """Two rows: the true and the predicted span of each pair that overlaps, among these.

    Pairs with the same bounds are first, then those of one class; then by intersection over union.
    """
    true, predicted = both.true.take(true_ids), both.predicted.take(predicted_ids)
    t, p = np.hstack(
        [
            _starting_within(true, predicted, ties=True),
            _starting_within(predicted, true, ties=False)[::-1],
        ]
    )
    a, b = true.take(t), predicted.take(p)
    shared = np.minimum(a.stops, b.stops) - np.maximum(a.starts, b.starts)
    union = np.maximum(a.stops, b.stops) - np.minimum(a.starts, b.starts)
    keys = p, t, -shared / union, a.class_ids != b.class_ids, shared < union
    return np.stack([true_ids[t], predicted_ids[p]])[:, np.lexsort(keys)]


def _starting_within(spans: FlatSpans, others: FlatSpans, *, ties: bool) -> Array:
    """Two rows: a span, and one of the `others` that starts inside it or, with `ties`, with it."""
    firsts = np.searchsorted(others.starts, spans.starts, "left" if ties else "right")
    counts = np.searchsorted(others.starts, spans.stops) - firsts
    return np.stack([np.arange(len(counts)).repeat(counts), ranges(firsts, counts)])
