"""The encoders' variants, in taggers and in classifiers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from skseq.classifiers import (
    AttentionClassifier,
    CNNClassifier,
    LSTMClassifier,
)
from skseq.datasets import make_messages
from skseq.export import OnnxPredictor, to_onnx
from skseq.taggers import AttentionTagger, BiLSTMCRFTagger, CNNTagger
from tests.helpers.estimators import fitted

QUICK = {"max_epochs": 4, "learning_rate": 0.02, "random_state": 0, "device": "cpu"}
SMALL = QUICK | {"embedding_dim": 16, "linear_weight": 0}


@pytest.mark.parametrize(
    "device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)]
)
@pytest.mark.parametrize(
    ("classes", "change"),
    [
        ((BiLSTMCRFTagger, LSTMClassifier), {"cell": "sru", "n_layers": 2}),
        ((BiLSTMCRFTagger, LSTMClassifier), {"slice_size": 3}),
        (
            (AttentionTagger, AttentionClassifier),
            {"slice_size": 3, "positions": "learned"},
        ),
        ((AttentionTagger, AttentionClassifier), {"mixer": "rnn"}),
        (
            (AttentionTagger, AttentionClassifier),
            {"mixer": "conv", "positions": "sinusoidal"},
        ),
        ((CNNTagger, CNNClassifier), {"positions": "learned"}),
        ((CNNTagger, CNNClassifier), {"positions": "sinusoidal"}),
    ],
    ids=str,
)
def test_variants_learn_and_export(classes, change, device, train, tmp_path):
    texts = make_messages(90, random_state=0)
    for cls, (X, y), long in zip(
        classes, (train, texts), (train[0][0] * 30, " ".join(texts[0])), strict=True
    ):
        options = SMALL | {
            "window": 16,
            "device": device,
            "batch_size": 8,
            "dropout": 0.1,
        }
        options |= {} if cls is CNNClassifier else {"hidden_size": 16}
        model, inputs = cls(**options | change).fit(X, y), [*X[:9], long, X[0][:1]]
        assert model.score(X, y) > 0.4
        probabilities = np.vstack(model.predict_proba(inputs))
        assert not np.allclose(
            probabilities, np.vstack(fitted(cls(**options), X, y).predict_proba(inputs))
        )
        alone = np.vstack([np.vstack(model.predict_proba([x])) for x in inputs])
        assert_allclose(alone, probabilities, atol=1e-5)
        to_onnx(model, tmp_path / "model.onnx")
        exported = OnnxPredictor(tmp_path / "model.onnx").predict_proba(inputs)
        assert_allclose(np.vstack(exported), probabilities, atol=1e-4)


def test_positions_let_a_cnn_tell_where_a_word_stands():
    X, y = (
        [
            "x a a a a a a a a a a a",
            "a a a a a x a a a a a a",
            "a a a a a a x a a a a a",
        ],
        [0, 1, 2],
    )
    options = SMALL | {
        "max_epochs": 60,
        "input_dropout": 0,
        "word_dropout": 0,
        "dropout": 0,
    }
    assert CNNClassifier(**options, positions="learned").fit(X, y).score(X, y) == 1
    assert CNNClassifier(**options).fit(X, y).score(X, y) < 1
