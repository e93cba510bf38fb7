"""Counting what two labellings have in common."""

from dataclasses import dataclass

import numpy as np

from ..._data import Labels
from ..._utils import Array
from ._reading import Reading
from ._schemes import OUTSIDE


def _ratio(part: Array, whole: Array) -> Array:
    return np.divide(part, whole, out=np.zeros(len(part)), where=whole > 0)


@dataclass(frozen=True)
class SpanCounts:
    """Weighted numbers of spans, for each of the sorted types."""

    types: list[str]
    true: Array
    predicted: Array
    correct: Array

    def pooled(self) -> "SpanCounts":
        """All types as one."""
        counts = (self.true, self.predicted, self.correct)
        return SpanCounts([""], *(c.sum(keepdims=True) for c in counts))

    def measures(self) -> Array:
        """Rows of precision, recall and F1; zero where there is nothing to divide by."""
        precision = _ratio(self.correct, self.predicted)
        recall = _ratio(self.correct, self.true)
        f1 = _ratio(2 * self.correct, self.true + self.predicted)
        return np.stack([precision, recall, f1])


def read_scored(true: Labels, predicted: Labels) -> list[Reading]:
    """Both sides' spans. Tokens that `true` leaves out are O on both."""
    readings = []
    for labels in (true, predicted):
        codes = np.where(
            (true.codes < 0) | (labels.codes < 0), len(labels.values), labels.codes
        )
        readings.append(
            Reading(Labels([*labels.values, OUTSIDE], codes, labels.offsets))
        )
    return readings


def _without_common_ground(
    true: Labels, predicted: Labels, weights: Array
) -> tuple[Labels, Labels, Array]:
    """The tokens that are not O on both sides, and their weights. Each run is a sentence."""
    outside = [
        labels.codes
        == (labels.values.index(OUTSIDE) if OUTSIDE in labels.values else -2)
        for labels in (true, predicted)
    ]
    kept = np.flatnonzero(~(outside[0] & outside[1]))
    owners = np.repeat(np.arange(len(weights), dtype=np.int32), np.diff(true.offsets))[
        kept
    ]
    offsets = np.append(
        np.flatnonzero(np.diff(kept + owners, prepend=-2) > 1), len(kept)
    )
    sides = (
        Labels(labels.values, labels.codes[kept], offsets)
        for labels in (true, predicted)
    )
    return next(sides), next(sides), weights[owners]


def count_spans(
    true: Labels, predicted: Labels, weights: Array, strict: str | None = None
) -> SpanCounts:
    """Match spans by bounds and type."""
    true, predicted, token_weights = _without_common_ground(true, predicted, weights)
    readings = read_scored(true, predicted)
    bounds = [reading.spans(strict) for reading in readings]
    types = sorted(
        {
            reading.types[kind]
            for reading, (starts, _) in zip(readings, bounds, strict=True)
            for kind in np.unique(reading.kind[starts])
        }
    )
    index = {kind: i for i, kind in enumerate(types)}

    # A span is filed under its start, as its type and stop; -1 where none starts.
    filed = np.full((2, 2, len(true.codes)), -1)
    for side, reading, (starts, stops) in zip(filed, readings, bounds, strict=True):
        kinds = np.array([index.get(kind, -1) for kind in reading.types], int)
        side[:, starts] = kinds[reading.kind[starts]], stops

    def total(kinds: Array) -> Array:
        return np.bincount(kinds + 1, token_weights, len(types) + 1)[1:]

    matched = np.where((filed[0] == filed[1]).all(axis=0), filed[0, 0], -1)
    return SpanCounts(types, total(filed[0, 0]), total(filed[1, 0]), total(matched))


def token_accuracy(true: Labels, predicted: Labels, weights: Array) -> float:
    """The weighted share of labelled tokens on which the two agree."""
    index = {value: code for code, value in enumerate(true.values)}
    agree = (
        predicted.recode([index.get(value, -1) for value in predicted.values])
        == true.codes
    )
    token_weights = np.repeat(weights, np.diff(true.offsets)) * (true.codes >= 0)
    if not token_weights.any():
        raise ValueError(f"{true.name} has no labelled token to score.")
    return float(token_weights[agree].sum() / token_weights.sum())
