"""Stratified folds of sentences, and out-of-fold marginals."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    ShuffleSplit,
    cross_val_score,
)
from sklearn.pipeline import make_pipeline

from skseq.model_selection import StratifiedSequenceKFold, cross_val_marginals
from skseq.taggers import HMMTagger
from skseq.text import SpanExtractor


@pytest.mark.parametrize("options", [{}, {"shuffle": True, "random_state": 0}])
@pytest.mark.parametrize(
    ("rare", "common", "none"),
    [("B-RARE", "B-PER", "O"), ("INTJ", "VERB", "NOUN"), (2, 1, 0)],
)
def test_rare_types_reach_every_fold(options, rare, common, none):
    y = [[common, rare, none]] * 4 + [[common, none]] * 21 + [[none]] * 77 + [[]]
    cv = StratifiedSequenceKFold(4, **options)
    tests = [test for _, test in cv.split(y, y)]
    assert sorted(np.concatenate(tests)) == list(range(103))
    assert [(test < 4).sum() for test in tests] == [1] * 4
    assert {(test < 25).sum() for test in tests} == {6, 7}
    assert set(map(len, tests)) == {25, 26}
    np.testing.assert_equal(tests, [test for _, test in cv.split(y, y)])


def test_the_splitter_works_as_cv(train):
    assert (
        cross_val_score(HMMTagger(), *train, cv=StratifiedSequenceKFold(3)).min() > 0.7
    )
    with pytest.raises(ValueError, match="91 folds of 90"):
        list(StratifiedSequenceKFold(91).split(*train))


def test_marginals_are_out_of_fold_and_aligned(train):
    X, y = [["Mars"], *train[0]], [["B-ASTRO"], *train[1]]
    marginals = cross_val_marginals(
        make_pipeline(HMMTagger()), X, y, cv=KFold(3), n_jobs=2
    )
    assert [rows.shape for rows in marginals] == [(len(sentence), 8) for sentence in X]
    first = HMMTagger().fit(X[31:], y[31:]).predict_proba(X[:31])
    assert_allclose(
        np.vstack(marginals[:31]), np.insert(np.vstack(first), 0, 0, axis=1)
    )
    assert_allclose(
        marginals[-1], HMMTagger().fit(X[:61], y[:61]).predict_proba(X[-1:])[0]
    )

    grouped = cross_val_marginals(
        HMMTagger(), X, y, cv=GroupKFold(2), groups=np.arange(91) % 2
    )
    assert_allclose(
        grouped[1], HMMTagger().fit(X[::2], y[::2]).predict_proba(X[1:2])[0]
    )
    with pytest.raises(ValueError, match="exactly one test fold"):
        cross_val_marginals(HMMTagger(), X, y, cv=ShuffleSplit(2, random_state=0))


def test_texts_are_stratified_by_their_rarest_span():
    nested = [(0, 7, "ORG"), (4, 7, "RARE")]
    y = [[]] * 9 + [nested] * 3 + [[(0, 7, "ORG")]] * 6
    X = ["so what"] * 9 + ["The Sun"] * 3 + ["Red Inc"] * 6
    cv = StratifiedSequenceKFold(3, shuffle=True, random_state=0)
    for _, test in cv.split(X, y):
        assert sorted(len(y[s]) for s in test) == [0, 0, 0, 1, 1, 2]
    y[9:12] = [nested[1:]] * 3
    search = GridSearchCV(
        SpanExtractor(), {"threshold": [0, 1]}, cv=cv, error_score="raise"
    )
    assert search.fit(X, y).best_score_ == 1
