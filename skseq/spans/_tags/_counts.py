"""Counting the spans and tokens on which true and predicted labels agree."""

from dataclasses import dataclass

import numpy as np

from ..._data import Labels
from ..._utils import Array
from ._reading import ParsedTags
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


def parse_for_scoring(true: Labels, predicted: Labels) -> list[ParsedTags]:
    """Both sides' spans. Tokens that are unlabelled in `true` count as O on both."""
    readings = []
    for labels in (true, predicted):
        is_unlabelled = (true.codes < 0) | (labels.codes < 0)
        codes = np.where(is_unlabelled, len(labels.values), labels.codes)
        filled = Labels([*labels.values, OUTSIDE], codes, labels.offsets)
        readings.append(ParsedTags(filled))
    return readings


def _is_outside(labels: Labels) -> Array:
    code = labels.values.index(OUTSIDE) if OUTSIDE in labels.values else -2
    return labels.codes == code


def _drop_true_negatives(
    true: Labels, predicted: Labels, weights: Array
) -> tuple[Labels, Labels, Array]:
    """The tokens that are not O on both sides, and their weights. Each run becomes a sentence."""
    kept = np.flatnonzero(~(_is_outside(true) & _is_outside(predicted)))
    sentences = np.arange(len(weights), dtype=np.int32).repeat(np.diff(true.offsets))[
        kept
    ]
    starts = np.flatnonzero(np.diff(kept + sentences, prepend=-2) > 1)
    offsets = np.append(starts, len(kept))
    true, predicted = (
        Labels(s.values, s.codes[kept], offsets) for s in (true, predicted)
    )
    return true, predicted, weights[sentences]


def count_spans(
    true: Labels, predicted: Labels, weights: Array, strict: str | None = None
) -> SpanCounts:
    """Match spans by bounds and type."""
    true, predicted, token_weights = _drop_true_negatives(true, predicted, weights)
    readings = parse_for_scoring(true, predicted)
    bounds = [reading.spans(strict) for reading in readings]
    types = sorted(
        {
            reading.types[type_id]
            for reading, (starts, _) in zip(readings, bounds, strict=True)
            for type_id in np.unique(reading.type_ids[starts])
        }
    )
    index = {span_type: i for i, span_type in enumerate(types)}

    # For each side and token: the type and stop of the span that starts there, or -1.
    spans = np.full((2, 2, len(true.codes)), -1)
    for side, reading, (starts, stops) in zip(spans, readings, bounds, strict=True):
        type_ids = np.array([index.get(name, -1) for name in reading.types], int)
        side[:, starts] = type_ids[reading.type_ids[starts]], stops

    def total(type_ids: Array) -> Array:
        return np.bincount(type_ids + 1, token_weights, len(types) + 1)[1:]

    matched = np.where((spans[0] == spans[1]).all(axis=0), spans[0, 0], -1)
    return SpanCounts(types, total(spans[0, 0]), total(spans[1, 0]), total(matched))


def token_accuracy(true: Labels, predicted: Labels, weights: Array) -> float:
    """The weighted share of labelled tokens on which the two agree."""
    index = {value: code for code, value in enumerate(true.values)}
    true_codes = [index.get(value, -1) for value in predicted.values]
    agree = predicted.recode(true_codes) == true.codes
    token_weights = np.repeat(weights, np.diff(true.offsets)) * (true.codes >= 0)
    if not token_weights.any():
        raise ValueError(f"{true.name} has no labelled token to score.")
    return float(token_weights[agree].sum() / token_weights.sum())
