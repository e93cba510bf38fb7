"""Small neural classifiers without a linear model, and their data."""

from skseq.classifiers import (
    AttentionClassifier,
    CNNClassifier,
    LSTMClassifier,
)
from skseq.datasets import make_messages

QUICK = {"max_epochs": 6, "learning_rate": 0.02, "random_state": 0, "device": "cpu"}
SMALL = QUICK | {
    "embedding_dim": 16,
    "affix_dim": 8,
    "dropout": 0.1,
    "linear_weight": 0,
}
SIZES = {
    CNNClassifier: {"n_filters": 16},
    LSTMClassifier: {"hidden_size": 16},
    AttentionClassifier: {"hidden_size": 16},
}
TRAIN, TEST = make_messages(300, random_state=0), make_messages(100, random_state=1)


def small(cls=CNNClassifier, **changes):
    return cls(**SMALL | SIZES[cls] | changes)
