"""Class weights, for every tagger.

The probability of a labelling is multiplied by ``weight[type] / weight["O"]`` for each
span in it or, without a scheme, by ``weight[label]`` for each token, and normalised
again. Weighting the loss instead does little once a model fits its training data, and
weighting each token of a span makes long spans run away.
"""

import statistics
from collections.abc import Mapping
from typing import Any

import numpy as np

from .._chain import Targets
from .._data import LabelCounts, check_class_weight
from .._utils import Array
from ..spans._tags import OUTSIDE, split_tag
from ._states import StateSpace

#: "balanced" is the inverse frequency to this power, up to this weight. More floods the
#: predictions with the rarest types.
_POWER, _HEAVIEST = 0.6, 30.0


def count_kinds(states: StateSpace, targets: Targets, weights: Array) -> LabelCounts:
    """The spans of each type and the tokens of "O", or of each label, with these weights."""
    by_token = np.repeat(weights, np.diff(targets.offsets))
    by_row = np.bincount(targets.rows, by_token, len(targets.masks))
    counts = dict.fromkeys(sorted(set(states.kinds)), 0.0)
    for kind, count in zip(
        states.kinds, by_row @ targets.shares(len(states)) * states.first, strict=True
    ):
        counts[kind] += float(count)
    return counts


def resolve_class_weight(
    class_weight: Any, states: StateSpace, counts: LabelCounts
) -> dict[Any, float] | None:
    """The weight of each span type and "O", or of each label, given their counts."""
    kinds = sorted(set(states.kinds))

    def is_no_type(key: Any) -> bool:
        is_type = isinstance(key, str) and (key == OUTSIDE or split_tag(key) is None)
        return states.scheme is not None and not is_type

    check_class_weight(class_weight, kinds, is_misfit=is_no_type)
    if class_weight is None:
        return None
    if isinstance(class_weight, Mapping):
        return {kind: float(class_weight.get(kind, 1)) for kind in kinds}

    most = max(counts.values())
    return {
        kind: min((most / count) ** _POWER, _HEAVIEST) if count else 1.0
        for kind, count in counts.items()
    }


def limit_weights(
    weights: dict[Any, float], earlier: dict[Any, float] | None, known: set[Any]
) -> dict[Any, float]:
    """Keep a small batch from giving a kind more than the `known` kinds' typical weight.

    A new kind's scores start as the mean of theirs, and such a batch has too few counterexamples
    to lower them. With more weight it would win wherever they are unsure. An `earlier` weight may
    stay.
    """
    typical = statistics.geometric_mean(weights[kind] for kind in sorted(known))
    allowed = earlier or {kind: weights[kind] for kind in known}
    return {
        kind: min(weight, max(typical, allowed.get(kind, 0)))
        for kind, weight in weights.items()
    }


def state_bonuses(class_weight: Mapping[Any, float], states: StateSpace) -> Array:
    """What the weights add to each state's emission."""
    outside = class_weight.get(OUTSIDE, 1.0) if states.scheme else 1.0
    ratios = np.log([class_weight[kind] for kind in states.kinds]) - np.log(outside)
    return (ratios * states.first).astype(np.float32)
