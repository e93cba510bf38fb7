"""The neural taggers beyond the common contract."""

from itertools import chain

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

import skseq
from skseq.datasets import make_ner
from skseq.spans import convert_scheme
from skseq.taggers import (
    AttentionTagger,
    BiLSTMCRFTagger,
    CNNTagger,
    CRFTagger,
)
from tests.helpers.estimators import fitted
from tests.helpers.taggers import QUICK, marginals


@pytest.mark.parametrize(
    ("cls", "change"),
    [
        *(
            (BiLSTMCRFTagger, {name: value})
            for name, values in {
                "cell": ["gru", "rnn"], "n_layers": [2], "bidirectional": [False],
                "char_encoder": ["lstm", None], "char_dim": [8], "bigrams": [True],
                "layer_norm": [False], "input_dropout": [0], "word_dropout": [0], "dropout": [0],
                "crf": [False], "objective": ["marginal"], "dense_size": [8], "extra_dim": [4],
                "window": [4], "batch_size": [8], "linear_weight": [0.5], "weight_decay": [0],
                "optimizer": ["adam", "rmsprop", "sgd"],
                "warmup": [0], "max_grad_norm": [0.01], "l1": [1e-3], "l2": [1e-3],
                "random_state": [1],
            }.items()
            for value in values
        ),
        *((CNNTagger, c) for c in [{"causal": True}, {"kernel_size": 2}, {"max_dilation": 1}]),
        *((AttentionTagger, {"positions": p}) for p in ["learned", "sinusoidal"]),
        (AttentionTagger, {"n_heads": 2}),
    ],
    ids=str,
)  # fmt: skip
def test_each_option_has_an_effect_and_is_saved(cls, change, train, test, tmp_path):
    tagger = cls(**QUICK | change).fit(*train)
    assert tagger.history_[-1]["loss"] < tagger.history_[0]["loss"]
    assert not np.array_equal(
        marginals(tagger, test[0]), marginals(fitted(cls(**QUICK), *train), test[0])
    )
    predicted = list(tagger.predict(test[0]))
    assert convert_scheme(predicted, "IOB2") == predicted
    skseq.save(tagger, tmp_path / "model")
    assert_allclose(
        marginals(skseq.load(tmp_path / "model"), test[0]), marginals(tagger, test[0])
    )


def test_the_linear_path_is_a_geometric_mean_with_the_crf(train):
    X = [["Zed", "May", "Zork"]]
    blended, network, linear = (
        {tuple(tags): p for tags, p in tagger.fit(*train).predict_nbest(X, 10**6)[0]}
        for tagger in (
            BiLSTMCRFTagger(**QUICK | {"linear_weight": 0.25}),
            BiLSTMCRFTagger(**QUICK),
            CRFTagger(),
        )
    )
    expected = np.array(
        [network[tags] ** 0.75 * linear[tags] ** 0.25 for tags in blended]
    )
    assert_allclose(list(blended.values()), expected / expected.sum(), atol=1e-4)


def test_marginal_decoding_gives_the_best_legal_expectation(train, test):
    tagger = BiLSTMCRFTagger(**QUICK | {"max_epochs": 15}, decoding="marginal").fit(
        *train
    )
    X = np.random.default_rng(0).choice(list(chain(*test[0])), (200, 3)).tolist()
    column = {label: c for c, label in enumerate(tagger.classes_)}
    outputs = tagger.predict(X), tagger.predict_proba(X), tagger.predict_nbest(X, 1000)
    for predicted, probabilities, ranked in zip(*outputs, strict=True):
        gains = {
            tuple(t): probabilities[range(3), list(map(column.get, t))].sum()
            for t, _ in ranked
        }
        assert gains[tuple(predicted)] == pytest.approx(max(gains.values()), abs=1e-5)
    assert list(outputs[0]) != [ranked[0][0] for ranked in outputs[2]]
    assert tagger.predict(X[:1], [[None, "I-ORG", None]])[0][:2] == ["B-ORG", "I-ORG"]


def test_an_entity_across_a_windows_edge_comes_back_once():
    X, y = make_ner(300, random_state=0)
    tagger = BiLSTMCRFTagger(**QUICK | {"max_epochs": 8}, window=16).fit(X, y)
    sentence = ["Ada", "works", "at", "Bank", "of", "Paris", "."] * 24
    spans = [
        span[:3] for span in tagger.predict_spans([sentence])[0] if span.label != "PER"
    ]
    assert spans == [(start, start + 3, "ORG") for start in range(3, len(sentence), 7)]


def test_early_stopping_restores_the_best_epoch(train, test):
    noisy = [["B-PER"] * len(row) for row in test[1]]
    tagger = BiLSTMCRFTagger(**QUICK | {"max_epochs": 40}, patience=2)
    scores = [
        h["val_score"] for h in tagger.fit(*train, X_val=test[0], y_val=noisy).history_
    ]
    assert len(scores) == np.argmax(scores) + 3 < 40
    assert tagger.score(test[0], noisy) == max(scores)
    tagger.set_params(early_stopping=False, max_epochs=6).fit(
        *train, X_val=test[0], y_val=noisy
    )
    assert tagger.n_iter_ == 6


def test_small_data_is_held_out_only_on_request():
    data = make_ner(400, random_state=0)
    assert "val_score" not in BiLSTMCRFTagger(**QUICK).fit(*data).history_[-1]
    assert (
        BiLSTMCRFTagger(**QUICK, early_stopping=True)
        .fit(*data)
        .history_[-1]["val_score"]
        > 0.3
    )


def test_fine_tuning_starts_from_what_was_learned(train, test):
    tagger = BiLSTMCRFTagger(**QUICK | {"max_epochs": 20}, warm_start="fine_tune").fit(
        *train
    )
    before = list(tagger.predict(test[0]))
    X, y = [["we", "drank", "Früh", "."]] * 20, [["O", "O", "B-DRINK", "O"]] * 20
    tagger.set_params(learning_rate=1e-9, max_epochs=1).fit(X, y)
    after = tagger.predict(
        test[0], [[set(chain(*train[1]))] * len(row) for row in test[0]]
    )
    assert list(after) == before
    tagger.set_params(learning_rate=0.02, max_epochs=10).fit(X + train[0], y + train[1])
    assert tagger.predict(X[:1])[0] == y[0]


def test_a_loss_that_turns_nan_is_an_error(train):
    tagger = CNNTagger(
        **QUICK | {"learning_rate": 1e30}, optimizer="sgd", max_grad_norm=None
    )
    with pytest.raises(ValueError, match="NaN.*learning_rate"):
        tagger.fit(*train)
    assert not hasattr(tagger, "model_")


@pytest.mark.parametrize("device", ["cuda:99", "gpu"])
def test_a_missing_device(train, device):
    with pytest.raises(ValueError, match="device"):
        BiLSTMCRFTagger(device=device).fit(*train)


@pytest.mark.cuda
@pytest.mark.parametrize("cls", [BiLSTMCRFTagger, CNNTagger, AttentionTagger])
def test_cuda_agrees_with_the_cpu(cls, train, test):
    tagger = cls(**QUICK | {"device": "cuda", "max_epochs": 20}).fit(*train)
    on_gpu = marginals(tagger, test[0])
    assert_allclose(
        marginals(tagger.set_params(device="cpu"), test[0]), on_gpu, atol=1e-4
    )
    assert tagger.score(*test) == pytest.approx(
        clone(tagger).fit(*train).score(*test), abs=0.1
    )
