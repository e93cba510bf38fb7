"""The linear model of n-grams: its scores, against the matrix that it is trained on."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from skseq._data import split_texts
from skseq._linear import NgramModel


@pytest.mark.parametrize("n_classes", [1, 3, 16, 37])
@pytest.mark.parametrize("n_others", [0, 2])
def test_scores_are_the_feature_matrix_times_the_weights(n_classes, n_others):
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(list("abcdE北"), n)) for n in rng.integers(1, 7, 900)]
    texts = [" ".join(rng.choice(words, n)) for n in (5, 0, 1, 3000, 20, 200)]
    texts += ["unknown", f"{words[0]} " * 100 + words[1]]
    model = NgramModel.empty(n_others, n_classes).learn(split_texts([words[:600]]))
    model = model._with_scales(
        [rng.random(len(ngrams), np.float32) for ngrams in model.vocabularies]
    )
    model.weights = rng.standard_normal(model.weights.shape, np.float32)
    others = sparse.csr_array(rng.random((len(texts), n_others), np.float32))
    tokens = split_texts(texts)
    expected = model._matrix(model.count(tokens, others)) @ model.weights
    assert_allclose(model.scores(tokens, others), expected, atol=1e-5)
    for i, text in enumerate(texts):
        alone = model.scores(split_texts([text]), others[[i]])
        assert_allclose(alone[0], expected[i], atol=1e-5)


def test_an_empty_vocabulary_leaves_the_intercept():
    model = NgramModel.empty(0, 2)
    model.weights[-1] = 1, 2
    scores = model.scores(split_texts(["a few words"]), sparse.csr_array((1, 0)))
    assert_allclose(scores, model.constant * model.weights)
