"""Labelled texts with weights."""

from typing import Any, NamedTuple

import numpy as np

from .._data import LabelCounts, Pair, Text
from .._neural.inputs import SEPARATOR
from .._utils import Array


def _key(text: Text | Pair) -> str:
    if isinstance(text, tuple):
        return SEPARATOR.join(map(_key, text))
    return text if isinstance(text, str) else "\0".join(["", *text])


class Examples(NamedTuple):
    """`labels` index the classes; -1 is one that the model lacks."""

    texts: list[Any]
    labels: Array
    weights: Array

    def take(self, chosen: Array) -> "Examples":
        """The examples at these indices."""
        texts = [self.texts[i] for i in chosen.tolist()]
        return Examples(texts, self.labels[chosen], self.weights[chosen])

    def by_class(self, classes: Array, weights: Array | None = None) -> LabelCounts:
        """The number of examples of each class, or their total weight."""
        counts = np.bincount(self.labels, weights, len(classes)).astype(float)
        return dict(zip(classes.tolist(), counts.tolist(), strict=True))

    def text_ids(self) -> Array:
        """A number for each example, which it shares with those of the same text."""
        numbers: dict[str, int] = {}
        return np.array([numbers.setdefault(_key(t), len(numbers)) for t in self.texts])

    def conflicting(self, min_weight: float) -> tuple[Array, Array]:
        """The examples whose text has several labels, and `min_weight` times the usual
        weight of a text; and each one's share of that text's weight."""
        ids = self.text_ids()
        totals = np.bincount(ids, self.weights)
        is_heavy = totals >= min_weight * np.median(totals)
        has_conflict = (np.bincount(ids) > 1) & is_heavy
        chosen = np.flatnonzero(has_conflict[ids])
        return chosen, self.weights[chosen] / totals[ids[chosen]]

    def merged(self) -> tuple["Examples", Array]:
        """Sorted, with copies as one example of their total weight, and none of weight zero.

        So oversampling costs no time, and no copy can stand on both sides of a split.
        Also returns where each example first stood.
        """
        rows = np.flatnonzero(self.weights)[::-1]
        used = self.take(rows)
        keys = list(zip(map(_key, used.texts), used.labels.tolist(), strict=True))
        places = dict(sorted({key: i for i, key in enumerate(keys)}.items()))
        totals = np.bincount([places[key] for key in keys], used.weights, len(keys))
        chosen = np.array(list(places.values()))
        return used._replace(weights=totals).take(chosen), rows[chosen]
