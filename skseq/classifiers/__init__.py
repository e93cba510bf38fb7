"""Classifiers of short texts."""

from ._base import BaseClassifier
from ._bert import BertClassifier
from ._embedding import (
    AttentionClassifier,
    CNNClassifier,
    EmbeddingClassifier,
    LSTMClassifier,
)
from ._neural import NeuralClassifier
from ._retrieval import RetrievalClassifier

__all__ = [
    "AttentionClassifier",
    "BaseClassifier",
    "BertClassifier",
    "CNNClassifier",
    "EmbeddingClassifier",
    "LSTMClassifier",
    "NeuralClassifier",
    "RetrievalClassifier",
]
