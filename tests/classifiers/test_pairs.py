"""Classifying pairs of texts."""

import numpy as np
import pandas as pd
import pytest
from imblearn.over_sampling import RandomOverSampler
from imblearn.pipeline import make_pipeline
from numpy.testing import assert_allclose
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import GridSearchCV

import skseq
from skseq.active import query
from skseq.classifiers import (
    AttentionClassifier,
    BertClassifier,
    CNNClassifier,
    LSTMClassifier,
)
from skseq.datasets import make_messages
from skseq.export import OnnxPredictor, to_onnx
from skseq.inspection import find_label_errors
from skseq.sampling import Augmenter, DifficultySampler

QUICK = {"max_epochs": 4, "learning_rate": 0.02, "random_state": 0, "device": "cpu"}
SMALL = QUICK | {"embedding_dim": 16, "linear_weight": 0}


def make_pairs(n, seed):
    """The second text is a part of the first, has more, or has a word changed."""
    rng, X, y = np.random.default_rng(seed), [], []
    for text in make_messages(n, random_state=seed)[0]:
        words, label = text.split(), rng.choice(["less", "more", "other"]).item()
        shorter = " ".join(words[:-2])
        X.append(
            {
                "less": (text, shorter),
                "more": (shorter, text),
                "other": (text, f"{shorter} x"),
            }[label]
        )
        y.append(label)
    return X, y


TRAIN, TEST = make_pairs(200, 0), make_pairs(50, 1)


@pytest.mark.parametrize(
    "cls", [CNNClassifier, LSTMClassifier, AttentionClassifier, BertClassifier]
)
def test_every_neural_classifier_takes_pairs(cls, tiny_bert, tmp_path):
    options = (
        QUICK | {"model_name": tiny_bert}
        if cls is BertClassifier
        else SMALL | {"max_epochs": 8}
    )
    model = cls(**options, pairs=True).fit(pd.DataFrame(TRAIN[0]), TRAIN[1])
    assert model.score(*TEST) > 0.9
    skseq.save(model, tmp_path / "model")
    to_onnx(model, tmp_path / "model.onnx")
    X = [("", ""), (["a", "b"], "北京"), *TEST[0]]
    for twin in skseq.load(tmp_path / "model"), OnnxPredictor(tmp_path / "model.onnx"):
        assert_allclose(twin.predict_proba(X), model.predict_proba(X), atol=1e-4)
    assert_allclose(
        model.predict_proba(np.array(X[-1:])), model.predict_proba(X)[-1:], atol=1e-5
    )
    assert model.predict([]).shape == (0,)


def test_bert_reads_a_pair_as_its_tokenizer_would(tiny_bert):
    from transformers import AutoModel, AutoTokenizer

    pairs = [("Ada lives", "in Oslo"), ("Ada lives in", "Paris , too")]
    frozen = {"max_epochs": 1, "n_fine_tune_layers": 0, "model_name": tiny_bert}
    model = BertClassifier(**QUICK | frozen, pairs=True).fit(*TEST)
    tokenizer, encoder = (
        cls.from_pretrained(tiny_bert) for cls in (AutoTokenizer, AutoModel)
    )
    for pair, vector in zip(pairs, model.transform(pairs), strict=True):
        inputs = tokenizer(*pair, return_tensors="pt", return_token_type_ids=True)
        states = encoder(**inputs).last_hidden_state[0, 1:-1]
        assert_allclose(vector, states.mean(dim=0).detach(), atol=1e-5)


def test_pairs_with_samplers_searches_expansion_and_tools():
    model = CNNClassifier(**QUICK, pairs=True, expansion=TfidfVectorizer())
    table = pd.DataFrame(TRAIN[0], columns=["premise", "hypothesis"])
    search = GridSearchCV(
        make_pipeline(RandomOverSampler(random_state=0), model),
        {},
        cv=2,
        error_score="raise",
    )
    assert search.fit(table, TRAIN[1]).best_score_ > 0.9
    assert len(query(search, table, 5)) == len(query(search, TEST[0], 5)) == 5
    y = ["less" if TRAIN[1][0] != "less" else "more", *TRAIN[1][1:]]
    assert find_label_errors(model, table, y, cv=2)[0].row == 0
    assert DifficultySampler(cv=2).fit_resample(table[:40], y[:40])[0].shape[1] == 2
    with pytest.raises(ValueError, match="In a pair"):
        Augmenter().fit_resample(table, y)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (["a", "b"], r"X\[0\] is 'a'.*two"),
        ([("a", "b"), ("c", None)], r"X\[1\]\[1\] is None"),
    ],
)
def test_bad_pairs_are_named(X, message):
    with pytest.raises((TypeError, ValueError), match=message):
        CNNClassifier(pairs=True).fit(X, [0, 1])
