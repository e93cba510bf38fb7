"""The HMM against hmmlearn and counts made by hand."""

from itertools import chain

import numpy as np
import pytest
from hmmlearn.hmm import CategoricalHMM
from numpy.testing import assert_allclose

from skseq.datasets import make_pos
from skseq.taggers import HMMTagger


def reference(X, y, alpha):
    """hmmlearn's model from plain counts, with one more state and word for the end."""
    words, labels = ([*sorted(set(chain(*part))), None] for part in (X, y))
    emissions, moves = (
        np.zeros((len(labels), len(words))),
        np.full([len(labels)] * 2, alpha),
    )
    moves[-1, -1] = 0
    for sentence, tags in zip(X, y, strict=True):
        states = [labels.index(tag) for tag in [None, *tags, None]]
        np.add.at(moves, (states[:-1], states[1:]), 1)
        np.add.at(
            emissions, (states[1:], [words.index(w) for w in [*sentence, None]]), 1
        )
    model = CategoricalHMM(len(labels), n_features=len(words), init_params="")
    model.transmat_ = moves / moves.sum(axis=1, keepdims=True)
    model.startprob_ = model.transmat_[-1]
    model.emissionprob_ = emissions / emissions.sum(axis=1, keepdims=True)
    return (
        model,
        lambda sentence: [[words.index(word)] for word in [*sentence, None]],
        labels,
    )


def test_without_backoff_it_is_hmmlearns_model():
    X, y = make_pos(100, random_state=0)
    X = [[word.lower() for word in sentence] for sentence in X]
    peer, encode, labels = reference(X, y, 1e-3)
    tagger = HMMTagger(alpha=1e-3, backoff=1e-9).fit(X, y)
    rng = np.random.default_rng(0)
    for sentence in [*X[:10], *(rng.permutation(row).tolist() for row in X[:20])]:
        expected = peer.predict_proba(encode(sentence))[:-1, :-1]
        assert_allclose(tagger.predict_proba([sentence])[0], expected, atol=2e-3)
    for sentence in X:
        assert tagger.predict([sentence])[0] == [
            labels[s] for s in peer.predict(encode(sentence))[:-1]
        ]


def test_baum_welch_adds_weighted_expected_counts_to_the_labelled_ones():
    X, y = [["a"], ["a"], ["a"], ["b"], ["a"]], [["x"], ["x"], ["y"], ["y"], None]
    tagger = HMMTagger(alpha=1e-9, backoff=1e-9, unlabelled_weight=0.5)
    tagger.fit(X, y, sample_weight=[1, 1, 1, 1, 6])
    # The unlabelled "a" counts three times, and is x with probability 2/3.
    assert_allclose(np.exp(tagger.model_.edges[0]), [4 / 7, 3 / 7], rtol=1e-5)
    assert_allclose(
        np.vstack(tagger.predict_proba([["a"], ["b"]])),
        [[2 / 3, 1 / 3], [0, 1]],
        atol=1e-5,
    )
    assert tagger.n_iter_ == 2


def test_unlabelled_text_teaches_new_words_and_forgets_none(caplog):
    X = [
        ["the", "dog", "ran"],
        ["the", "cat", "sat"],
        ["ran"],
        ["sat"],
        ["hid"],
        ["dog"],
    ]
    y = [["D", "N", "V"], ["D", "N", "V"], ["V"], ["V"], ["V"], ["N"]]
    assert HMMTagger().fit(X, y).predict([["fox"]])[0] == ["V"]
    text = [["the", "fox", "ran"]] * 40
    tagger = HMMTagger(max_iterations=4).fit(X + text, y + [[None] * 3] * 40)
    assert list(tagger.predict([["fox"], *X])) == [["N"], *y]
    assert not caplog.records


@pytest.mark.parametrize(
    ("word", "label"),
    [
        ("jumping", "VERB"),
        ("softly", "ADV"),
        ("Zurich", "PROPN"),
        ("987", "NUM"),
        ("TABLE", "NOUN"),
    ],
)
def test_unknown_words(word, label):
    seen = {
        "VERB": "running singing eating",
        "ADV": "quickly badly slowly",
        "PROPN": "Paris Oslo Lima",
        "NUM": "12 3 456",
        "NOUN": "table table chair lamp",
    }
    pairs = [([word], [tag]) for tag, words in seen.items() for word in words.split()]
    assert HMMTagger().fit(*zip(*pairs, strict=True)).predict([[word]])[0] == [label]
