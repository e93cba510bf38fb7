"""Small generators, and their data."""

import pytest

from skseq.datasets import make_dates, make_messages
from skseq.generation import LanguageModel, Seq2Seq
from tests.helpers.estimators import fitted

TEXTS, HELD = make_messages(60, random_state=0)[0], make_messages(20, random_state=1)[0]
DATES = make_dates(60, random_state=0)
SMALL = {"hidden_size": 16, "embedding_dim": 8, "max_epochs": 3, "learning_rate": 0.02}
SMALL |= {"random_state": 0, "mixed_precision": False, "device": "cpu", "batch_size": 8}
NETWORKS = ["lstm", "gru", "rnn", "cnn", "attention"]
PAIRINGS = [
    {"encoder": "cnn", "n_layers": 2},
    {"encoder": "lstm", "attention": False},
    {"encoder": "attention", "decoder": "transformer"},
]


@pytest.fixture(scope="module", params=[*NETWORKS, "ngram"])
def language_model(request):
    return fitted(LanguageModel(**SMALL, encoder=request.param, window=16), TEXTS)


@pytest.fixture(scope="module", params=PAIRINGS, ids=str)
def seq2seq(request):
    return fitted(Seq2Seq(**SMALL | request.param), *DATES)
