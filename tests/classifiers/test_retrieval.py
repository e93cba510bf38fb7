"""RetrievalClassifier beyond the common contract."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from skseq.classifiers import RetrievalClassifier
from skseq.datasets import make_messages


class TestRetrieval:
    X = (
        "red apple",
        "green pear",
        "red apple",
        "green pear tart",
        "red apple pie",
        "blue",
    )
    y = "abaccd"

    def test_kneighbors_names_the_training_rows(self):
        similarities, rows = (
            RetrievalClassifier()
            .fit(self.X, list(self.y))
            .kneighbors(["red apple", "?"], 3)
        )
        assert rows.tolist() == [[0, 4, -1], [-1, -1, -1]]
        assert similarities[0, 0] == pytest.approx(1)
        assert 1 > similarities[0, 1] > similarities[0, 2] == 0

    def test_plain_and_weighted_votes(self):
        X, y = ["red apple", "red car door", "red van door"], ["fruit", "car", "car"]
        for options, winner in [
            ({}, "fruit"),
            ({"weights": "uniform"}, "car"),
            ({"weights": "uniform", "n_neighbors": 1}, "fruit"),
            ({"weights": "uniform", "min_similarity": 0.5}, "fruit"),
        ]:
            assert RetrievalClassifier(**options).fit(X, y).predict(["red apple"]) == [
                winner
            ]

    def test_no_vote_gives_the_shares_and_no_label(self):
        model = RetrievalClassifier(min_similarity=0.9).fit(self.X, list(self.y))
        assert_allclose(model.predict_proba(["red"]), np.array([[2, 1, 2, 1]]) / 6)
        indices, labels = model.propagate(["red", "blue", ""], 0)
        assert (indices.tolist(), labels.tolist()) == ([1], ["d"])

    def test_propagated_labels_are_as_sure_as_asked(self):
        X, y = make_messages(2000, random_state=0)
        model = RetrievalClassifier().fit(X[:500], y[:500])
        indices, labels = model.propagate(X[500:], 0.9)
        assert 300 < len(indices) < 1400
        assert np.mean(labels == np.array(y[500:])[indices]) > max(
            0.9, model.score(X[500:], y[500:])
        )
