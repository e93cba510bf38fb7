"""Augmented copies stay tied to their original, in every container and through every step."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from imblearn.ensemble import BalancedBaggingClassifier
from imblearn.over_sampling import RandomOverSampler
from imblearn.pipeline import make_pipeline
from imblearn.under_sampling import RandomUnderSampler
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.model_selection import GridSearchCV

from skseq import _data
from skseq._data import Lineage, check_texts, ragged
from skseq._meta._samples import lineage_of
from skseq.classifiers import CNNClassifier
from skseq.features import TextColumn
from skseq.sampling import (
    Augmenter,
    DifficultySampler,
    RedundancySampler,
    SequenceSampler,
)

# Every word names its text, and every copy has other words than its original.
N = 60
TOKENS = [[f"{letter}{i}" for letter in "abc"] for i in range(N)]
TEXTS = list(map(" ".join, TOKENS))
Y = np.arange(N) % 3 // 2
AUGMENTER = Augmenter(
    n_copies=2,
    synonyms={word: [f"x{word}", f"y{word}"] for row in TOKENS for word in row},
    synonym_rate=1,
    drop_rate=0,
    random_state=0,
)
OVER, UNDER = RandomOverSampler(random_state=0), RandomUnderSampler(random_state=0)

FLAT = {"list": list, "array": ragged, "series": pd.Series, "polars series": pl.Series}
TABLES = {
    "column": lambda rows: ragged(rows)[:, None],
    "pandas": lambda rows: pd.DataFrame({"text": rows}),
    "pandas objects": lambda rows: pd.DataFrame({"text": rows}, dtype=object),
    "polars": lambda rows: pl.DataFrame({"text": rows}),
}
OWN_STEPS = [
    [],
    [SequenceSampler(UNDER)],
    [SequenceSampler()],
    [DifficultySampler(random_state=0)],
    [RedundancySampler(random_state=0)],
    [clone(AUGMENTER).set_params(synonyms=None)],
]
COLUMN_STEPS = [
    [TextColumn(), OVER],
    [TextColumn(), UNDER],
    [TextColumn().set_output(transform="pandas"), OVER],
    [TextColumn().set_output(transform="polars")],
]
TABLE_STEPS = [[OVER], [UNDER], [UNDER, OVER], [OVER, SequenceSampler()]]


def assert_tied(lineage, rows):
    """The families are those that the words name, and the copies those with other words."""
    firsts = [row.split()[0] if isinstance(row, str) else row[0] for row in rows]
    names = np.array([int(word.lstrip("xya")) for word in firsts])
    assert lineage.copied.any()
    assert lineage.copied[[word[0] != "a" for word in firsts]].all()
    np.testing.assert_equal(
        lineage.families[:, None] == lineage.families, names[:, None] == names
    )


class Checker(ClassifierMixin, BaseEstimator):
    """Reads texts as skseq's classifiers do."""

    def fit(self, X, y):
        texts = check_texts(X)
        assert_tied(Lineage.of(texts), texts)
        assert_tied(lineage_of(X, y), texts)
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return np.zeros(len(X), int)


@pytest.mark.parametrize("rows", [TEXTS, TOKENS], ids=["strings", "tokens"])
@pytest.mark.parametrize("name", [*FLAT, *TABLES])
def test_texts(name, rows):
    X = (FLAT | TABLES)[name](rows)
    for steps in OWN_STEPS + COLUMN_STEPS + TABLE_STEPS * (name in TABLES):
        clone(make_pipeline(AUGMENTER, *steps, Checker())).fit(X, Y)
    bagging = BalancedBaggingClassifier(Checker(), n_estimators=2, random_state=0)
    clone(make_pipeline(AUGMENTER, TextColumn(), bagging)).fit(X, Y)
    Checker().fit(*pickle.loads(pickle.dumps(AUGMENTER.fit_resample(X, Y))))


@pytest.mark.parametrize("name", FLAT)
def test_tagged_sentences(name):
    tags = [["O", f"B-T{label}", "O"] for label in Y]
    augmenter = clone(AUGMENTER).set_params(swap_rate=0)
    for steps in OWN_STEPS[:-1]:
        X, y = FLAT[name](TOKENS), FLAT[name](tags)
        for step in augmenter, *steps:
            X, y = clone(step).fit_resample(X, y)
        assert_tied(lineage_of(X, pickle.loads(pickle.dumps(y))), X)


@pytest.mark.parametrize("name", ["pandas", "polars"])
class TestTables:
    def test_they_come_back_in_kind(self, name):
        table = TABLES[name](TEXTS)
        X, _ = AUGMENTER.fit_resample(table, Y)
        assert isinstance(X, type(table)) and list(X.columns) == ["text"]
        assert list(X["text"]) == AUGMENTER.fit_resample(TEXTS, Y)[0]

    def test_in_the_workers_of_a_search(self, name, tmp_path):
        model = make_pipeline(AUGMENTER, OVER, Checker(), memory=str(tmp_path))
        search = GridSearchCV(model, {}, cv=2, n_jobs=2, error_score="raise")
        assert search.fit(TABLES[name](TEXTS), Y).best_score_ == pytest.approx(2 / 3)

    def test_no_copy_of_a_held_out_text_is_trained_on(self, name, monkeypatch):
        def spy(*arguments, choose=_data.choose_holdout, **options):
            sizes.extend(map(len, parts := choose(*arguments, **options)))
            return parts

        sizes = []
        monkeypatch.setattr("skseq._neural.tasks.split.choose_holdout", spy)
        model = CNNClassifier(max_epochs=1, n_filters=4, random_state=0)
        augmenter = clone(AUGMENTER).set_params(n_copies=1)
        make_pipeline(augmenter, OVER, model).fit(TABLES[name](TEXTS), Y)
        assert sizes == [N // 4, 2 * (N - N // 4)]

    def test_pairs_are_refused(self, name):
        table = type(TABLES[name](TEXTS))({"a": TEXTS, "b": TEXTS})
        with pytest.raises(ValueError, match="one column"):
            AUGMENTER.fit_resample(table, Y)


@pytest.mark.parametrize("name", ["list", "pandas"])
def test_equal_texts_are_one_family(name):
    X, y = AUGMENTER.fit_resample((FLAT | TABLES)[name](TEXTS * 2), [*Y, *Y])
    Checker().fit(X, y)
    assert lineage_of(X, y).originals().tolist() == list(range(N))


def test_a_single_family_has_no_folds():
    X, y = Augmenter(n_copies=1).fit_resample(["a", "a"], [0, 1])
    assert DifficultySampler().fit(X, y).shares_ == {0: 0.5, 1: 0.5}
