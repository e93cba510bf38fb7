"""Choosing what to label."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.stats import entropy
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from skseq.active import query
from skseq.classifiers import RetrievalClassifier
from skseq.datasets import make_messages, make_ner
from skseq.features import Gazetteer
from skseq.taggers import CRFTagger
from skseq.text import SpanExtractor, WordSegmenter

STRATEGIES = ["least_confidence", "margin", "entropy"]
TEXTS, POOL = make_messages(60, random_state=0), make_messages(80, random_state=1)[0]


def is_descending(values):
    return (np.diff(values) <= 1e-6).all()


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_classifiers_uncertainty(strategy):
    model = RetrievalClassifier().fit(*TEXTS)
    picks = query(model, POOL, 99, strategy=strategy, diversity=0)
    probabilities = np.sort(model.predict_proba(POOL))[picks]
    expected = [
        -probabilities[:, -1],
        probabilities[:, -2] - probabilities[:, -1],
        entropy(probabilities, axis=1),
    ]
    assert sorted(picks) == list(range(80))
    assert is_descending(expected[STRATEGIES.index(strategy)])


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_taggers_uncertainty_is_that_of_all_its_paths(strategy):
    tagger = CRFTagger(c2=1).fit(
        [list("abcab"), list("cca")], [list("xyyxx"), list("yxx")]
    )
    pool = [list(row) for n in (1, 2, 3) for row in product("abc", repeat=n)]
    values = []
    for s in query(tagger, pool, len(pool), strategy=strategy, diversity=0):
        p = [probability for _, probability in tagger.predict_nbest([pool[s]], 8)[0]]
        own = [-np.log(p[0]), p[1] / p[0], entropy(p)][STRATEGIES.index(strategy)]
        values.append(own / len(pool[s]))
    assert is_descending(values)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_length_alone_does_not_win(train, strategy):
    pool = [[word for row in train[0] for word in row], ["Zork", "May"], []]
    assert query(CRFTagger().fit(*train), pool, 3, strategy=strategy).tolist() == [
        1,
        0,
        2,
    ]


def test_a_flood_of_near_duplicates_gives_few_picks():
    pool = [f"zork quux blorp xyzzy frob wibble {i % 3}" for i in range(3000)] + POOL
    model = RetrievalClassifier().fit(*TEXTS)
    assert (query(model, pool, 20, diversity=0) < 3000).sum() > 15
    assert (query(model, pool, 20, random_state=0) < 3000).sum() <= 4


@pytest.mark.parametrize(
    "estimator", [None, RetrievalClassifier(), make_pipeline(CRFTagger())]
)
def test_a_first_batch_covers_the_pool(estimator):
    topics = ["lost my card", "汇率是多少", "reset the password now", "parcel is late"]
    pool = np.repeat(topics, [900, 50, 30, 20])
    for seed in range(5):
        assert set(pool[query(estimator, pool, 4, random_state=seed)]) == set(topics)
    first, again, other = (
        query(estimator, POOL, 9, random_state=s).tolist() for s in (0, 0, 1)
    )
    assert first == again != other


def test_containers_and_wrapped_models(train, test):
    model = RetrievalClassifier().fit(*TEXTS)
    expected = query(model, POOL, 5, random_state=0).tolist()
    for pool in pd.Series(POOL, range(7, 87)), pd.DataFrame({"text": POOL}), iter(POOL):
        assert query(model, pool, 5, random_state=0).tolist() == expected
    assert query(model, [], 5).tolist() == query(model, POOL, 0).tolist() == []

    search = GridSearchCV(
        make_pipeline(Gazetteer(["Paris"]), CRFTagger()), {}, cv=2
    ).fit(*train)
    gazetteer, tagger = search.best_estimator_
    inner = query(tagger, gazetteer.transform(test[0]), 5, random_state=0)
    assert query(search, test[0], 5, random_state=0).tolist() == inner.tolist()

    features = [[{"w": word} for word in row] for row in train[0]]
    assert (
        len(set(query(CRFTagger(templates=None).fit(features, train[1]), features, 5)))
        == 5
    )
    svm = make_pipeline(TfidfVectorizer(), LinearSVC()).fit(["good", "bad"], [1, 0])
    assert query(svm, ["good", "good bad", "bad"], 1).tolist() == [1]
    extractor = SpanExtractor().fit(["Ada sings"] * 9, [[(0, 3, "PER")]] * 9)
    assert query(extractor, ["Ada sings", "in Oslo"], 1).tolist() == [1]


def test_bad_arguments():
    with pytest.raises(ValueError, match="strategy"):
        query(None, POOL, 1, strategy="random")
    with pytest.raises(TypeError, match=r"pool\[1\] is None"):
        query(None, ["a", None], 1)
    with pytest.raises(TypeError, match="WordSegmenter has no"):
        query(WordSegmenter().fit([["北京", "好"]]), ["北京"], 1)


def test_active_learning_beats_random_choice():
    (X, y), test = make_ner(2000, random_state=0), make_ner(500, random_state=1)
    known, tagger = [], CRFTagger()
    for _ in range(10):
        pool = np.setdiff1d(range(len(X)), known)
        known += pool[query(tagger, [X[s] for s in pool], 10, random_state=0)].tolist()
        tagger.fit([X[s] for s in known], [y[s] for s in known])
    n = np.searchsorted(np.cumsum(list(map(len, X))), sum(len(X[s]) for s in known))
    assert tagger.score(*test) > CRFTagger().fit(X[:n], y[:n]).score(*test)
