"""An n-gram model with interpolated, modified Kneser-Ney smoothing (Chen and Goodman 1998)."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from .._data import HashIndex
from .._neural.inputs import Stream, UnitVocabulary
from .._utils import Array, Record, ranges

_FACTOR = np.uint64(0x9FB21C651E98DF25)


def _contexts(ids: Array, places: Array, order: int) -> Iterator[Array]:
    """Hashes of the 0, 1, 2... units before each. Before a text's start, all are boundaries."""
    keys = np.ones(len(ids), np.uint64)
    for distance in range(1, order + 1):
        yield keys
        keys = _extended(keys, np.where(places >= distance, np.roll(ids, distance), 0))


def _extended(keys: Array, ids: Array) -> Array:
    mixed = (keys + ids.astype(np.uint64)) * _FACTOR
    return mixed ^ (mixed >> np.uint64(29))


def _places(stream: Stream) -> Array:
    lengths = np.diff(stream.offsets)
    return ranges(0 * lengths, lengths)


def _discounts(counts: Array) -> Array:
    """What each count gives up, from how many n-grams have the counts one to four."""
    classes = np.ceil(counts).clip(1, 5).astype(int)
    n = np.bincount(classes, minlength=6)[1:5] + 1
    by_class = np.arange(1, 4) * (
        1 - n[0] / (n[0] + 2 * n[1]) * np.arange(2, 5) / np.arange(1, 4) * n[1:] / n[:3]
    )
    by_class = by_class.clip(0.1, np.arange(1, 4) - 0.01)
    return by_class[classes.clip(1, 3) - 1] * np.minimum(counts / classes, 1)


@dataclass(eq=False, repr=False)
class KneserNey(Record):
    """For each length: the n-grams and their shares, and the contexts and what they leave over."""

    vocabulary: UnitVocabulary
    grams: list[Array]
    shares: list[Array]
    contexts: list[Array]
    leftovers: list[Array]

    def _is_consistent(self) -> bool:
        parts = self.grams, self.shares, self.contexts, self.leftovers
        grams, shares, contexts, leftovers = (list(map(len, part)) for part in parts)
        return (
            0 < len(grams) == len(contexts)
            and grams == shares == [tables[0].size for tables in self._tables]
            and contexts == leftovers == [tables[2].size for tables in self._tables]
            and all((part >= 0).all() for part in self.shares)
            and all((part > 0).all() for part in self.leftovers)
        )

    @classmethod
    def fit(
        cls, vocabulary: UnitVocabulary, stream: Stream, weights: Array, order: int
    ) -> Self:
        """`weights` has one for each unit."""
        model, places = cls(vocabulary, [], [], [], []), _places(stream)
        is_new = None
        for length, context in reversed(
            list(enumerate(_contexts(stream.ids, places, order)))
        ):
            keys = _extended(context, stream.ids)
            grams, firsts = HashIndex(len(keys) // 4).add(keys)
            # A shorter n-gram counts the different units before it, unless it opens its text.
            counted = weights
            if is_new is not None:
                counted = np.where(places < length, weights, is_new)
            counts, is_new = np.bincount(grams, counted), np.zeros(len(keys))
            is_new[firsts] = 1
            owners, first_grams = HashIndex(len(firsts) // 4).add(context[firsts])
            discounts, totals = _discounts(counts), np.bincount(owners, counts)
            model.grams.insert(0, keys[firsts])
            shares = (counts - discounts) / totals[owners]
            model.shares.insert(0, shares.astype(np.float32))
            model.contexts.insert(0, context[firsts[first_grams]])
            leftovers = np.bincount(owners, discounts) / totals
            model.leftovers.insert(0, leftovers.astype(np.float32))
        return model

    @cached_property
    def _tables(self) -> list[tuple[HashIndex, Array, HashIndex, Array]]:
        parts = zip(self.grams, self.shares, self.contexts, self.leftovers, strict=True)
        return [
            (HashIndex.of(g), np.append(s, 0), HashIndex.of(c), np.append(x, 1))
            for g, s, c, x in parts
        ]

    def _interpolate(self, contexts: Any, ids: Array) -> Array:
        probabilities = np.full(len(ids), 1 / len(self.vocabulary))
        for context, (grams, shares, known, leftovers) in zip(
            contexts, self._tables, strict=True
        ):
            probabilities *= leftovers[known.find(context)]
            probabilities += shares[grams.find(_extended(context, ids))]
        return np.log(probabilities)

    def log_probabilities(self, stream: Stream, *_: Any) -> Array:
        """For each unit."""
        contexts = _contexts(stream.ids, _places(stream), len(self.grams))
        return self._interpolate(contexts, stream.ids)

    def advance(self, ids: Array, state: Any, _: Any) -> tuple[Array, Array]:
        """The scores of the unit that follows each row of `ids`, and the state to go on from."""
        order, n_units = len(self.grams), len(self.vocabulary)
        before = np.zeros((len(ids), order), int) if state is None else state
        recent = np.hstack([before, ids])[:, -order:]
        rows = np.pad(recent, [(0, 0), (0, 1)]).ravel()
        contexts = (
            np.repeat(keys[order :: order + 1], n_units)
            for keys in _contexts(rows, np.full(len(rows), order), order)
        )
        scores = self._interpolate(contexts, np.tile(np.arange(n_units), len(ids)))
        return scores.reshape(len(ids), n_units), recent
