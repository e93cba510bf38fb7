"""How many examples of each label a model has been trained on, over all its warm starts."""

import math
from typing import Any

LabelCounts = dict[Any, float]

#: A batch with this share of each earlier label's examples can stand in for the earlier data.
_ENOUGH = 0.5


def stands_in_for(batch: LabelCounts, earlier: LabelCounts | None) -> bool:
    """Whether training on the batch alone would keep what the earlier data taught.

    A random half of that data passes: each label may fall short by three standard deviations.
    Unknown counts are taken to be large.
    """
    if earlier is None:
        return False

    def is_enough(new: float, old: float) -> bool:
        return new >= _ENOUGH * old - 1.5 * math.sqrt(old)

    total = sum(batch.get(label, 0) for label in earlier)
    return total >= 0.9 * _ENOUGH * sum(earlier.values()) and all(
        is_enough(batch.get(label, 0), count) for label, count in earlier.items()
    )


def with_earlier(
    totals: LabelCounts, batch: LabelCounts, seen: LabelCounts | None
) -> LabelCounts:
    """The batch's total weights, and the other examples `seen` so far at its mean weight."""
    if seen is None:
        return totals
    mean = sum(totals.values()) / sum(batch.values())
    return {
        label: totals[label] + mean * (seen[label] - batch[label]) for label in totals
    }


def add_counts(batch: LabelCounts, earlier: LabelCounts | None) -> LabelCounts | None:
    """The counts after a warm start. A batch that may hold the earlier data is not added to it."""
    if earlier is None:
        return None
    join: Any = max if stands_in_for(batch, earlier) else sum
    return {label: join([n, earlier.get(label, 0)]) for label, n in batch.items()}
