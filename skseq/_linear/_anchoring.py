"""How firmly a warm start holds each weight to its earlier value.

This is elastic weight consolidation (Kirkpatrick et al. 2017): a quadratic penalty stands in
for the earlier data, and grows with how much of that data a weight affects. No counts are
stored for it. A feature's weights are a sum over the samples that have it, so their squared
length tells how common and how useful it was.
"""

import numpy as np

from .._utils import Array

#: The penalty grows a little faster than the squared length, which levels off for the commonest
#: features.
_POWER = 1.5


def anchor_strengths(squared_lengths: Array) -> Array:
    """The penalty for each feature, given the sum of its squared weights; zero for a new one.

    A typical feature gets one, or less if nearly all features are new: the earlier data was then
    the smaller part, and should not hold the model back.
    """
    known = squared_lengths[squared_lengths > 0]
    if not len(known):
        return np.zeros(len(squared_lengths), np.float32)
    say = min(1, 4 * len(known) / max(len(squared_lengths) - len(known), 1)) ** 2
    return (say * (squared_lengths / known.mean()) ** _POWER).astype(np.float32)
