"""Running parts of a network on their own."""

import torch
from scipy import sparse
from sklearn.base import is_classifier

from skseq._data import check_sentences
from skseq._neural.config import EpochBudget, TrainingConfig
from skseq._neural.inputs import Samples


@torch.no_grad()
def input_states(estimator, sentences):
    """The output of a fitted estimator's input layer."""
    network = estimator.model_.network("cpu")
    expansion = (
        sparse.csr_array((len(sentences), 0)) if is_classifier(estimator) else None
    )
    samples = Samples.of(network.vocabulary, check_sentences(sentences), expansion)
    return network.inputs(network.collate(samples).inputs)


def training_config(estimator):
    return TrainingConfig.from_estimator(estimator, budget=EpochBudget(1, 1, 1))
