"""Overlapping spans as layers that have none, and their predictions as one list."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any, Literal

from ..spans._tags import Triple, outer_first

type Overlap = Literal["nested", "crossing", "same"]

#: Each layer is a tagger to fit.
MAX_LAYERS = 16


def split_layers(spans: list[Triple]) -> list[list[Triple]]:
    """The outermost spans; then, until each has a layer, the innermost of those that have none.

    Other spans fill the rest of each layer, so that no tagger learns to leave them out.
    """
    ordered = sorted(set(spans))
    if all(a[1] <= b[0] for a, b in pairwise(ordered)):
        return [ordered]
    layers = [_disjoint(sorted(ordered, key=lambda span: span[0] - span[1]))]
    placed = set(layers[0])
    while len(placed) < len(ordered) and len(layers) < MAX_LAYERS:
        by_need = sorted(ordered, key=lambda span: (span in placed, span[1] - span[0]))
        layers.append(_disjoint(by_need))
        placed.update(layers[-1])
    return layers


def _disjoint(spans: list[Triple]) -> list[Triple]:
    """Each span that overlaps none that was kept before it."""
    taken, kept = bytearray(max(span[1] for span in spans)), []
    for start, end, label in spans:
        if taken.find(1, start, end) < 0:
            taken[start:end] = b"\1" * (end - start)
            kept.append((start, end, label))
    return kept


def _overlap(a: Sequence[Any], b: Sequence[Any]) -> Overlap | None:
    if a[1] <= b[0] or b[1] <= a[0]:
        return None
    if (a[0], a[1]) == (b[0], b[1]):
        return "same"
    return "nested" if (a[0] - b[0]) * (a[1] - b[1]) <= 0 else "crossing"


def _neighbours[S: Sequence[Any]](spans: Iterable[S]) -> Iterator[tuple[S, S, Overlap]]:
    """Each pair of spans that overlap."""
    active: list[S] = []
    for span in sorted(spans, key=lambda span: span[0]):
        active = [other for other in active if other[1] > span[0]]
        yield from (
            (other, span, kind) for other in active if (kind := _overlap(other, span))
        )
        active.append(span)


def overlaps_in(spans: Iterable[Triple]) -> set[Overlap]:
    """The ways in which these spans overlap."""
    return {kind for *_, kind in _neighbours(spans)}


def merge[S: tuple[Any, ...]](
    spans: Iterable[S], allowed: Collection[Overlap]
) -> list[S]:
    """The distinct spans, outer before inner. Of two that may not overlap, the more probable."""
    best: dict[tuple[Any, ...], S] = {}
    for span in sorted(spans, key=lambda span: -span[3]):
        best.setdefault(span[:3], span)
    rivals: dict[S, list[S]] = {span: [] for span in best.values()}
    for a, b, kind in _neighbours(rivals):
        if kind not in allowed:
            rivals[a].append(b)
            rivals[b].append(a)
    kept: set[S] = set()
    for span, others in rivals.items():
        if kept.isdisjoint(others):
            kept.add(span)
    return sorted(kept, key=outer_first)
