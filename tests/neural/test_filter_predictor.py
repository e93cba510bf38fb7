"""Prediction with filters on a CPU, against the torch network."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from sklearn.feature_extraction.text import TfidfVectorizer

from skseq._data import Strings
from skseq._neural.filter_predictor import _predictor
from skseq._neural.inputs import Samples
from skseq.classifiers import CNNClassifier
from tests.helpers.processes import run_fresh

TRAIN = ["Ada lives in Oslo", "so dull , so long", "真好看", "a fine film"]
#: With known words in another case, and unknown ones that repeat.
TEXTS = [
    *TRAIN,
    "",
    "so",
    "ADA oslo Dull unheard-of 太难看 fine",
    "nothing known",
    " ".join(f"w{i % 40} film" for i in range(100)),
]


def with_random_weights(**options):
    """A fitted network, and the texts as it takes them. No weight is zero or one."""
    defaults = {"embedding_dim": 9, "affix_dim": 5, "n_filters": 10, "linear_weight": 0}
    classifier = CNNClassifier(**defaults | options, max_epochs=1, random_state=0)
    model, rng = classifier.fit(TRAIN, [0, 1, 2, 0]).model_, np.random.default_rng(0)
    weights = {
        name: 0.3 * rng.standard_normal(weight.shape, np.float32)
        for name, weight in model.weights.items()
    }
    return replace(model, weights=weights), classifier._preprocessor()


def assert_matches_network(model, preprocess):
    network, (_, tokens, expansion) = model.network("cpu"), preprocess(TEXTS)
    with torch.inference_mode():
        expected = network(
            network.collate(Samples.of(model.vocabulary, tokens, expansion))
        )
    together = model._predictor.infer(tokens, expansion)
    alone = [model._predictor.infer(*preprocess([text])[1:]) for text in TEXTS]
    for found in together, map(np.vstack, zip(*alone, strict=True)):
        for own, plain in zip(found, expected, strict=True):
            assert own.dtype == np.float32
            assert_allclose(own, plain, atol=1e-5)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"kernel_sizes": [7, 2, 6], "n_filters": 21, "dense_size": 19},
        {"kernel_sizes": [1], "n_filters": 1, "affix_dim": 0, "layer_norm": False},
        {"embeddings": True, "char_encoder": "cnn", "expansion": TfidfVectorizer()},
        {"embeddings": True, "freeze_embeddings": True, "affix_dim": 0},
        {"char_encoder": "lstm", "layer_norm": False},
        {"expansion": TfidfVectorizer(), "expansion_mode": "attention"},
    ],
    ids=lambda options: "-".join(options),
)
def test_the_predictor_matches_the_network(options, vector_file):
    if "embeddings" in options:
        options = options | {"embeddings": vector_file}
    assert_matches_network(*with_random_weights(**options))


def test_the_cache_changes_no_answer(monkeypatch):
    model, preprocess = with_random_weights()
    for words in None, Strings.pack(["unheard", "film"]):
        assert_matches_network(replace(model, frequent_words=words), preprocess)
    monkeypatch.setattr(_predictor, "_MAX_CACHED_TERMS", 500)
    assert_matches_network(model, preprocess)
    assert 0 < model._predictor._index.size < len(model.frequent_words)


def test_a_classifier_with_filters_builds_no_network():
    classifier = CNNClassifier(device="cpu", max_epochs=1, n_filters=2)
    classifier.fit(TRAIN, [0, 1, 2, 0]).predict(TEXTS)
    assert not classifier.model_._networks


def test_the_predictor_needs_no_torch(tmp_path):
    model, preprocess = with_random_weights()
    parts = model.vocabulary, model.config, model.weights, model.frequent_words
    (tmp_path / "parts").write_bytes(pickle.dumps((parts, preprocess(TEXTS)[1:])))
    code = """
import pathlib, pickle, sys
from skseq._neural.filter_predictor import FilterPredictor
parts, data = pickle.loads(pathlib.Path("parts").read_bytes())
print(FilterPredictor(*parts).infer(*data)[0].shape, "torch" in sys.modules)
"""
    assert run_fresh(code, cwd=tmp_path) == f"({len(TEXTS)}, 3) False\n"
