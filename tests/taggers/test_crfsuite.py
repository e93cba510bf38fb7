"""Agreement with CRFsuite."""

import inspect
import warnings

import numpy as np
import pytest
import sklearn_crfsuite
from numpy.testing import assert_allclose

import skseq
from skseq.compat import CRF
from skseq.features import TokenFeatures
from skseq.io import read_conll
from skseq.spans import convert_scheme
from skseq.taggers import CRFTagger


def mappings(X, shift=0):
    """Every form of value that CRFsuite takes."""
    return [
        [
            {
                "word": word,
                "bias": 1.0,
                "title": word.istitle(),
                "length": len(word) / 4 - shift,
                "position": np.int64(t),
                "pairs": [word[i : i + 2] for i in range(len(word))],
                "before": {
                    "word": sentence[t - 1] if t else "<s>",
                    "near": {"edge": t < 2},
                },
                "ends\n": word[-1].encode(),
                **({f"word:{word}": 0.5} if t % 2 else {}),
            }
            for t, word in enumerate(sentence)
        ]
        for sentence in X
    ]


def signed(X):
    return mappings(X, shift=1)


def lists(X):
    return [[[f"w={word}", f"s={word[-2:]}", "bias"] for word in row] for row in X]


def strings(X):
    return X


def marginals(model, X):
    rows = model.predict_marginals(X)
    return [[token[label] for label in sorted(token)] for row in rows for token in row]


@pytest.mark.parametrize(
    ("form", "parameters"),
    [
        (mappings, {}),
        (mappings, {"c1": 0.1, "c2": 0.1, "all_possible_transitions": True}),
        (mappings, {"c2": 0.1, "all_possible_states": True}),
        (
            mappings,
            {
                "min_freq": 3,
                "all_possible_states": True,
                "all_possible_transitions": True,
            },
        ),
        (signed, {"min_freq": -100}),
        (lists, {"c1": 0.5}),
        (strings, {}),
    ],
)
def test_training_gives_the_same_model(train, test, form, parameters):
    X, X_test = form(train[0]), form(test[0])
    parameters = parameters | {"delta": 1e-8}
    peer = sklearn_crfsuite.CRF(**parameters).fit(X, train[1])
    ours = CRF(**parameters).fit(X, train[1])
    assert ours.loss_ == pytest.approx(
        peer.training_log_.last_iteration["loss"], rel=1e-4
    )
    assert_allclose(marginals(ours, X_test), marginals(peer, X_test), atol=0.01)
    assert ours.score(X_test, test[1]) == pytest.approx(
        peer.score(X_test, test[1]), abs=0.01
    )

    exact = CRF.from_crfsuite(peer)
    for name in "state_features_", "transition_features_":
        found, expected = getattr(ours, name), getattr(exact, name)
        if "c1" not in parameters:
            assert {key for key in found if abs(found[key]) > 1e-6} <= expected.keys()
        assert max(abs(found.get(key, 0) - expected[key]) for key in expected) < 0.05
    if form is not strings:
        tagger = CRFTagger(templates=None, scheme=None, **parameters).fit(X, train[1])
        assert tagger.state_features_ == ours.state_features_


@pytest.mark.parametrize("algorithm", ["lbfgs", "l2sgd", "ap", "pa", "arow"])
def test_features_that_sum_below_zero_are_kept(algorithm):
    """By default, the model is the one that CRFsuite gives when told to keep everything."""
    values = np.random.default_rng(0).normal(-2, 1, (80, 5))
    X = [[{"x": x, "bias": 1.0} for x in row] for row in values.tolist()]
    y = np.where(values > -2, "high", "low").tolist()
    options = {"algorithm": algorithm, "max_iterations": 100}
    assert sklearn_crfsuite.CRF(**options).fit(X, y).score(X, y) < 0.7
    expected = sklearn_crfsuite.CRF(**options, min_freq=-1e9).fit(X, y).score(X, y)
    for model in CRF(**options), CRFTagger(**options, templates=None):
        assert model.fit(X, y).score(X, y) == pytest.approx(expected, abs=0.1)
        assert model.score(X, y) > 0.85


@pytest.mark.parametrize("form", [signed, lists, strings])
def test_from_crfsuite(train, test, form, tmp_path):
    peer = sklearn_crfsuite.CRF(c1=0.1, max_iterations=20).fit(form(train[0]), train[1])
    X = form([*test[0], ["§"], []])
    skseq.save(CRFTagger.from_crfsuite(peer), tmp_path / "model")
    for ours in (
        skseq.load(tmp_path / "model"),
        CRFTagger.from_crfsuite(peer.modelfile.name),
    ):
        assert list(ours.predict(X)) == list(peer.predict(X))
        assert_allclose(np.vstack(ours.predict_proba(X)), marginals(peer, X), atol=1e-5)
    assert CRFTagger.from_crfsuite(peer).c1 == 0.1
    if form is lists:
        assert ours.state_features_ == pytest.approx(peer.state_features_, abs=2e-6)
        assert ours.transition_features_ == pytest.approx(
            peer.transition_features_, abs=2e-6
        )
    with pytest.raises(ValueError, match="not fitted"):
        CRFTagger.from_crfsuite(sklearn_crfsuite.CRF())


@pytest.mark.parametrize("algorithm", ["l2sgd", "ap", "pa", "arow"])
def test_online_algorithms(train, test, algorithm):
    def fit(**parameters):
        tagger = CRFTagger(algorithm=algorithm, max_iterations=15, **parameters)
        return tagger.fit(*train, X_val=test[0], y_val=test[1])

    tagger = fit(random_state=0)
    assert tagger.history_[-1]["val_score"] == tagger.score(*test) > 0.75
    predicted = list(tagger.predict(test[0]))
    assert convert_scheme(predicted, "IOB2") == predicted
    assert tagger.state_features_ == fit(random_state=0).state_features_
    assert tagger.state_features_ != fit(random_state=1).state_features_
    with pytest.raises(ValueError, match="cannot use sample_weight"):
        tagger.fit(*train, sample_weight=np.arange(90))
    assert (
        CRF(algorithm)
        .fit(mappings(train[0]), train[1])
        .score(mappings(test[0]), test[1])
        > 0.9
    )


def test_l2sgd_approaches_the_same_objective(train):
    X = lists(train[0])
    assert CRF("l2sgd").fit(X, train[1]).loss_ == pytest.approx(
        CRF().fit(X, train[1]).loss_, 0.02
    )


def test_the_stand_in_has_the_same_interface(train, test):
    assert sklearn_crfsuite.CRF().get_params().items() <= CRF().get_params().items()
    theirs = list(inspect.signature(sklearn_crfsuite.CRF.fit).parameters)
    assert list(inspect.signature(CRF.fit).parameters)[:5] == theirs

    X = mappings(test[0])
    with warnings.catch_warnings(action="error"):
        crf = CRF(max_iterations=5).fit(mappings(train[0]), train[1], X, test[1])
    assert crf.history_[-1]["val_score"] == crf.score(X, test[1])
    assert crf.predict_single(X[0]) == crf.predict(X)[0]
    assert crf.predict_marginals_single(X[0]) == crf.predict_marginals(X)[0]
    assert len(crf.predict_single([{"new": 1}, {}])) == 2
    assert set(crf.attributes_) == {attribute for attribute, _ in crf.state_features_}
    assert crf.num_attributes_ == len(crf.attributes_)
    with pytest.raises(ValueError, match="from_crfsuite"):
        CRF(model_filename="model.crfsuite").fit(X, test[1])


def test_templates_on_real_text_match_crfsuite_on_their_dicts(corpus):
    X, y = read_conll(corpus("conll2000/test.txt"), columns={"pos": 1})
    X, y = X[:150], y[:150]
    parameters = {
        "c1": 0.05,
        "c2": 0.1,
        "all_possible_transitions": True,
        "delta": 1e-5,
    }
    parameters |= {"all_possible_states": False, "period": 10}
    peer = sklearn_crfsuite.CRF(**parameters).fit(TokenFeatures().fit_transform(X), y)
    ours = CRFTagger(scheme=None, **parameters).fit(X, y)
    assert ours.loss_ == pytest.approx(
        peer.training_log_.last_iteration["loss"], rel=1e-3
    )
