"""Steps of an imbalanced-learn Pipeline that change the training data."""

from ._augmenter import Augmenter
from ._difficulty import DifficultySampler
from ._redundancy import RedundancySampler
from ._sequence import SequenceSampler

__all__ = ["Augmenter", "DifficultySampler", "RedundancySampler", "SequenceSampler"]
