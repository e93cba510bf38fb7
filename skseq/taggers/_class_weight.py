"""Class weights, for every tagger.

The probability of a labelling is multiplied by ``weight[type] / weight["O"]`` for each
span in it or, without a scheme, by ``weight[label]`` for each token, and normalised
again. Weighting the loss instead does little once a model fits its training data, and
weighting each token of a span makes spans grow far too long.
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
_POWER, _MAX_WEIGHT = 0.6, 30.0


def count_types(states: StateSpace, targets: Targets, weights: Array) -> LabelCounts:
    """The spans of each type and the tokens of "O", or of each label, with these weights."""
    token_weights = np.repeat(weights, np.diff(targets.offsets))
    row_weights = np.bincount(targets.rows, token_weights, len(targets.masks))
    counts = dict.fromkeys(sorted(set(states.types)), 0.0)
    state_counts = row_weights @ targets.shares(len(states)) * states.first
    for name, count in zip(states.types, state_counts, strict=True):
        counts[name] += float(count)
    return counts


def resolve_class_weight(
    class_weight: Any, states: StateSpace, counts: LabelCounts
) -> dict[Any, float] | None:
    """The weight of each span type and "O", or of each label, given their counts."""
    types = sorted(set(states.types))

    def is_not_a_type(key: Any) -> bool:
        is_type = isinstance(key, str) and (key == OUTSIDE or split_tag(key) is None)
        return states.scheme is not None and not is_type

    check_class_weight(class_weight, types, is_invalid_key=is_not_a_type)
    if class_weight is None:
        return None
    if isinstance(class_weight, Mapping):
        return {name: float(class_weight.get(name, 1)) for name in types}

    largest = max(counts.values())
    return {
        name: min((largest / count) ** _POWER, _MAX_WEIGHT) if count else 1.0
        for name, count in counts.items()
    }


def limit_weights(
    weights: dict[Any, float], earlier: dict[Any, float] | None, known: set[Any]
) -> dict[Any, float]:
    """In a small warm-start batch, cap each weight at the geometric mean of the `known` types'.

    A new type's scores start as the mean of theirs, and such a batch has too few counterexamples
    to lower them. With more weight it would win wherever they are unsure. A type may keep a
    higher `earlier` weight.
    """
    typical = statistics.geometric_mean(weights[name] for name in sorted(known))
    allowed = earlier or {name: weights[name] for name in known}
    return {
        name: min(weight, max(typical, allowed.get(name, 0)))
        for name, weight in weights.items()
    }


def state_bonuses(class_weight: Mapping[Any, float], states: StateSpace) -> Array:
    """What the weights add to each state's emission."""
    outside = class_weight.get(OUTSIDE, 1.0) if states.scheme else 1.0
    ratios = np.log([class_weight[name] for name in states.types]) - np.log(outside)
    return (ratios * states.first).astype(np.float32)
