"""Class weights, for every tagger.

The probability of a labelling is multiplied by ``weight[type] / weight["O"]`` for each
span in it or, without a scheme, by ``weight[label]`` for each token, and normalised
again. Weighting the loss instead does little once a model fits its training data, and
weighting each token of a span makes long spans run away.
"""

import reprlib
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from .._chain import Targets
from .._compute import Array
from .._data import check_number
from .._tags import OUTSIDE, split_tag
from ._states import StateSpace

#: "balanced" is the inverse frequency to this power, up to this weight. More floods the
#: predictions with the rarest types.
_POWER, _HEAVIEST = 0.6, 30.0


def resolve_class_weight(
    class_weight: Any, states: StateSpace, targets: Targets
) -> dict[Any, float] | None:
    """The weight of each span type and "O", or of each label."""
    if class_weight is None:
        return None
    kinds = sorted(set(states.kinds))
    if isinstance(class_weight, Mapping):
        _check_keys(class_weight, states)
        return {kind: float(class_weight.get(kind, 1)) for kind in kinds}
    if not isinstance(class_weight, str) or class_weight != "balanced":
        raise ValueError(
            f"class_weight must be None, 'balanced' or a dict; got {class_weight!r}."
        )

    by_row = np.bincount(targets.rows, targets.token_weights, len(targets.masks))
    counts = dict.fromkeys(kinds, 0.0)
    for kind, count in zip(
        states.kinds, by_row @ targets.shares(len(states)) * states.first, strict=True
    ):
        counts[kind] += float(count)
    most = max(counts.values())
    return {
        kind: min((most / count) ** _POWER, _HEAVIEST) if count else 1.0
        for kind, count in counts.items()
    }


def state_bonuses(class_weight: Mapping[Any, float], states: StateSpace) -> Array:
    """What the weights add to each state's emission."""
    outside = class_weight.get(OUTSIDE, 1.0) if states.scheme else 1.0
    ratios = np.log([class_weight[kind] for kind in states.kinds]) - np.log(outside)
    return (ratios * states.first).astype(np.float32)


def _check_keys(class_weight: Mapping[Any, Any], states: StateSpace) -> None:
    known = set(states.kinds)
    spellings = {str(kind).casefold() for kind in known}
    for key, weight in class_weight.items():
        check_number(weight, f"class_weight[{key!r}]", 0, strict=True)
        if key in known:
            continue
        # A fold may lack a rare class. So an unknown key is an error only if it cannot be
        # one: a tag in place of a type, or a known key spelled another way.
        no_type = not isinstance(key, str) or (
            key != OUTSIDE and split_tag(key) is not None
        )
        if (states.scheme and no_type) or str(key).strip().casefold() in spellings:
            raise ValueError(
                f"class_weight has the key {key!r}, but its keys must be among "
                f"{reprlib.repr(sorted(known))}."
            )
        warnings.warn(f"class_weight has the key {key!r}, which y lacks.", stacklevel=4)
