"""The parameters of a small neural tagger without a linear model."""

import numpy as np

SMALL = {"hidden_size": 16, "embedding_dim": 16, "char_features": 16, "random_state": 0}
SMALL |= {"linear_weight": 0}
QUICK = SMALL | {"max_epochs": 3, "learning_rate": 0.02, "device": "cpu"}


def marginals(tagger, X):
    return np.vstack(tagger.predict_proba(X))
