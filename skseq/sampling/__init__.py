"""Steps of an imbalanced-learn Pipeline that change the training data."""

from ._sequence import SequenceSampler

__all__ = ["SequenceSampler"]
