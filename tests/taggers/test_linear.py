"""The CRF and MEMM beyond the common contract."""

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning

from skseq.datasets import make_ner
from skseq.taggers import CRFTagger, HMMTagger, MEMMTagger

both = pytest.mark.parametrize("cls", [CRFTagger, MEMMTagger])


@both
def test_loss_is_the_objective(cls):
    X, y = [["a", "b"], ["b", "a", "c"], ["c"]], [["x", "y"], ["y", None, "z"], ["x"]]
    tagger = cls(c1=0.02, c2=0.3)
    if cls is MEMMTagger:
        tagger.direction = "forward"
    tagger.fit(X, y, sample_weight=[1, 2, 3])
    probabilities = [
        sum(
            p
            for tags, p in ranked
            if all(t in (None, u) for t, u in zip(row, tags, strict=True))
        )
        for ranked, row in zip(tagger.predict_nbest(X, 27), y, strict=True)
    ]
    w = np.array(
        [*tagger.state_features_.values(), *tagger.transition_features_.values()]
    )
    expected = -np.log(probabilities) @ [1, 2, 3] + 0.02 * abs(w).sum() + 0.3 * w @ w
    assert (
        tagger.loss_ == tagger.history_[-1]["loss"] == pytest.approx(expected, rel=1e-5)
    )


@both
def test_penalties_and_min_freq_shrink_the_model(cls, train):
    def size(**parameters):
        return len(cls(**parameters).fit(*train).state_features_)

    assert size(c1=1) < size() < size(c1=0) < size(c1=0, all_possible_states=True)
    assert size(c1=0, min_freq=3) < size(c1=0, all_possible_states=False) < size(c1=0)
    empty = cls(c1=1e6).fit(*train)
    assert empty.state_features_ == {}
    assert len(empty.predict([["Ada"]])[0]) == 1


@both
def test_negative_values_are_features_too(cls):
    X, y = [[{"x": -1.0}], [{"x": 1.0}], [{"x": -2.0}]], [["low"], ["high"], ["low"]]
    tagger = cls().fit(X, y)
    assert tagger.state_features_["x", "low"] < 0 < tagger.state_features_["x", "high"]
    assert tagger.templates_ == ["bias"]


@both
def test_convergence_warning(cls, train, recwarn):
    n_iter = cls().fit(*train).n_iter_
    cls(max_iterations=n_iter).fit(*train)
    assert not recwarn
    with pytest.warns(ConvergenceWarning, match="max_iterations=3"):
        assert cls(max_iterations=3).fit(*train).n_iter_ == 3


@both
def test_warm_start_on_the_same_data_reaches_the_same_optimum(cls, train):
    cold = cls(c2=0.5, delta=1e-6).fit(*train)
    warm = (
        cls(c2=0.3, delta=1e-6, warm_start=True)
        .fit(*train)
        .set_params(c2=0.5)
        .fit(*train)
    )
    assert warm.loss_ == pytest.approx(cold.loss_, rel=1e-3)
    assert warm.history_[0]["loss"] < cold.history_[0]["loss"] / 5


@both
def test_warm_start_takes_new_words_and_labels(cls, train, test):
    tagger = cls(warm_start=True).fit(*train)
    before, score = tagger.state_features_, tagger.score(*test)
    X, y = make_ner(30, random_state=2)
    X += [["we", "drank", "Earl", "Grey", "."]] * 3
    y += [["O", "O", "B-DRINK", "I-DRINK", "O"]] * 3
    assert tagger.fit(X, y).predict(X[-1:])[0] == y[-1]
    assert tagger.score(*test) >= score > cls().fit(X, y).score(*test)
    absent = {word for row in train[0] for word in row} - {
        word for row in X for word in row
    }
    kept = {
        key: w for key, w in before.items() if key[0].removeprefix("word[0]:") in absent
    }
    assert kept
    assert kept.items() <= tagger.state_features_.items()

    assert "B-DRINK" in tagger.fit(*train).classes_
    with pytest.raises(ValueError, match="warm_start needs the templates"):
        tagger.set_params(templates=["word[0]"]).fit(*train)


def test_label_bias():
    """Only the last token tells the type, and no template looks ahead."""
    X = [["a", "a", "a", "x"]] * 12 + [["a", "a", "a", "y"]] * 8
    y = [["B-X", "I-X", "I-X", "I-X"]] * 12 + [["B-Y", "I-Y", "I-Y", "I-Y"]] * 8
    assert (
        MEMMTagger(templates=["word[0]"], direction="forward").fit(X, y).score(X, y)
        == 0.6
    )
    for tagger in CRFTagger(), MEMMTagger(), MEMMTagger(direction="backward"):
        assert tagger.set_params(templates=["word[0]"]).fit(X, y).score(X, y) == 1


@pytest.mark.parametrize(
    "parameters",
    [
        {"c1": -1},
        {"c2": "big"},
        {"c2": np.nan},
        {"max_iterations": 0},
        {"period": 1.5},
        {"algorithm": "sgd"},
        {"scheme": "BIEO"},
        {"n_threads": 0},
        {"all_possible_states": "some"},
        {"templates": "word[0]"},
        {"label_names": "O"},
    ],
)
def test_bad_parameters_are_named(train, parameters):
    with pytest.raises((TypeError, ValueError), match=next(iter(parameters))):
        CRFTagger(**parameters).fit(*train)


def test_well_fitted_tokens_are_sampled_without_harming_the_fit(train, monkeypatch):
    weights = np.resize([1, 1000], len(train[0]))
    fits = [CRFTagger().fit(*train, sample_weight=w).loss_ for w in (None, weights)]
    monkeypatch.setattr("skseq._linear._objective._OF_WEIGHT", 0)
    exact = [CRFTagger().fit(*train, sample_weight=w).loss_ for w in (None, weights)]
    assert (np.divide(fits, exact) < 1.015).all()


@pytest.mark.parametrize("cls", [CRFTagger, MEMMTagger, HMMTagger])
def test_hundreds_of_types_fit_with_sparse_transitions(cls, monkeypatch):
    monkeypatch.setattr("skseq.taggers._hmm_model._KEPT_SCORES", 50_000)
    names = np.arange(150).reshape(-1, 3)
    X = [[w for n in row for w in (f"b{n}", f"e{n}", "and")] for row in names]
    y = [[t for n in row for t in (f"B-{n}", f"I-{n}", "O")] for row in names]
    tagger = cls().fit(X, y)
    assert tagger.model_.chain.forward.background is not None
    assert tagger.score(X, y) == 1
    assert tagger.predict([["b7", "e7", "b99", "e99"]])[0] == [
        "B-7",
        "I-7",
        "B-99",
        "I-99",
    ]
