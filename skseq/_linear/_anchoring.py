"""The penalty that keeps each weight near its earlier value in a warm start.

This is elastic weight consolidation (Kirkpatrick et al. 2017): a quadratic penalty stands in
for the earlier data, and grows with how much of that data a weight affects. No counts are
stored for it. A feature's weights are a sum over the samples that have it, so their squared
norm shows how common and how useful it was.
"""

import numpy as np

from .._utils import Array

#: The penalty grows a little faster than the squared norm, which levels off for the commonest
#: features.
_POWER = 1.5


def anchor_strengths(squared_norms: Array) -> Array:
    """The penalty for each feature, given the sum of its squared weights; zero for a new one.

    A typical feature gets one, or less if nearly all features are new: the earlier data was then
    the smaller part, and should not hold the model back.
    """
    known = squared_norms[squared_norms > 0]
    if not len(known):
        return np.zeros(len(squared_norms), np.float32)
    scale = min(1, 4 * len(known) / max(len(squared_norms) - len(known), 1)) ** 2
    return (scale * (squared_norms / known.mean()) ** _POWER).astype(np.float32)
