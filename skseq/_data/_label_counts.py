"""How many examples of each label a model has been trained on, over all its warm starts."""

import math
from typing import Any

LabelCounts = dict[Any, float]

#: A batch with this share of each earlier label's examples can stand in for the earlier data.
_ENOUGH = 0.5


def is_representative(batch: LabelCounts, earlier: LabelCounts | None) -> bool:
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


def update_counts(
    batch: LabelCounts, totals: LabelCounts, earlier: LabelCounts | None
) -> tuple[LabelCounts | None, LabelCounts]:
    """Each label's count and total weight over all data so far, given the batch's.

    A batch that may hold the earlier data is not added to it. The earlier examples have the batch's
    mean weight. If their counts are unknown, the totals are the batch's alone.
    """
    if earlier is None:
        return None, totals
    join: Any = max if is_representative(batch, earlier) else sum
    seen = {label: join([n, earlier.get(label, 0)]) for label, n in batch.items()}
    mean = sum(totals.values()) / sum(batch.values())
    return seen, {k: total + mean * (seen[k] - batch[k]) for k, total in totals.items()}
