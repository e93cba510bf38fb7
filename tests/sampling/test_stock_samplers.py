"""imbalanced-learn's stock samplers, before classifiers and taggers."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from imblearn.ensemble import BalancedBaggingClassifier
from imblearn.over_sampling import SMOTE, RandomOverSampler
from imblearn.pipeline import make_pipeline
from imblearn.under_sampling import NearMiss, RandomUnderSampler, TomekLinks
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV

import skseq
from skseq.classifiers import CNNClassifier
from skseq.datasets import make_messages
from skseq.features import TextColumn, TextEmbedder
from skseq.sampling import SequenceSampler

CNN = CNNClassifier(
    n_filters=16, embedding_dim=16, max_epochs=6, learning_rate=0.02, random_state=0
)
OVER, UNDER = RandomOverSampler(random_state=0), RandomUnderSampler(random_state=0)
X, Y = make_messages(500, weights=[6, 6, 1, 1], random_state=0)


@pytest.mark.parametrize(
    ("steps", "wrap"),
    [
        ([OVER, CNN], lambda X: pd.DataFrame({"text": X})),
        ([UNDER, CNN], lambda X: [[text] for text in X]),
        ([TextColumn(), OVER, CNN], list),
        ([TextColumn(), UNDER, CNN], lambda X: [text.split() for text in X]),
        ([SequenceSampler(OVER), CNN], list),
        ([SequenceSampler(UNDER), CNN], pd.Series),
        ([TextEmbedder(CNN), SMOTE(random_state=0), LogisticRegression()], list),
        ([TextColumn(), BalancedBaggingClassifier(CNN, 3, random_state=0)], list),
    ],
)
def test_in_a_search(steps, wrap, tmp_path):
    search = GridSearchCV(
        make_pipeline(*steps), {}, scoring="f1_macro", cv=2, error_score="raise"
    )
    test, truth = make_messages(200, random_state=1)
    skseq.save(search.fit(wrap(X), Y), tmp_path / "model")
    assert skseq.load(tmp_path / "model").score(wrap(test), truth) > 0.6


def test_a_sentences_class_is_its_rarest_type():
    y = (
        [["B-PER", "O"]] * 5
        + [["B-PER", "B-LOC"], ["B-LOC", "I-LOC"]]
        + [["O", "O"]] * 9
    )
    X = [[str(s), "."] for s in range(16)]
    sampler = SequenceSampler(
        RandomOverSampler(sampling_strategy={"LOC": 8}, random_state=0)
    )
    sentences, labels = sampler.fit_resample(X, y)
    assert [y[int(row[0])] for row in sentences] == labels
    assert Counter("B-LOC" in row for row in labels) == {True: 8, False: 14}
    assert sentences == [X[s] for s in sampler.sample_indices_]
    assert len(SequenceSampler(UNDER).fit_resample(np.array(X), np.array(y))[0]) == 6
    assert SequenceSampler().fit_resample(X[:5], y[:5]) == (X[:5], y[:5])


@pytest.mark.parametrize(
    "sampler", [SMOTE(), TomekLinks(), NearMiss(), RandomOverSampler(shrinkage=1)]
)
def test_distances_between_row_numbers_are_refused(sampler):
    with pytest.raises(TypeError, match="row numbers.*TextEmbedder"):
        SequenceSampler(sampler).fit_resample(X, Y)


def test_other_garbage_is_refused():
    with pytest.raises(TypeError, match="holds numbers"):
        make_pipeline(TfidfVectorizer(), SMOTE(), CNN).fit(X, Y)
    with pytest.raises(TypeError, match="classifier that has transform"):
        TextEmbedder(LogisticRegression()).fit(X, Y)
    with pytest.raises(ValueError, match="does not resample weights"):
        make_pipeline(SequenceSampler(), CNN).fit(
            X, Y, cnnclassifier__sample_weight=np.ones(500)
        )
