"""A WordSegmenter's dictionary, which may change after the fit."""

import numpy as np
import pandas as pd
import pytest

import skseq
from skseq.text import WordSegmenter
from tests.helpers.corpora import WORDS

TEXTS = ["王明住在北京", "北京大学很大"]


def fitted(dictionary):
    return WordSegmenter(dictionary=dictionary).fit(WORDS[:50])


def answers(model):
    return model.predict(TEXTS).tolist()


def test_a_change_gives_the_answers_of_a_refit(tmp_path):
    model = fitted(["在北"])
    assert "在北" in answers(model)[0]
    model.dictionary[0] = "明住"
    assert answers(model) == answers(fitted(["明住"])) != answers(fitted(["在北"]))
    model.dictionary = None
    assert answers(model) == answers(fitted(None))
    state = dict(vars(model.set_params(dictionary=["学很"])))
    assert "学很" in answers(model)[1]
    assert vars(model) == state
    skseq.save(model, tmp_path / "model")
    assert answers(skseq.load(tmp_path / "model")) == answers(model)


@pytest.mark.parametrize(
    "container", [set, np.array, pd.Series, pd.DataFrame, lambda words: [words]]
)
def test_containers(container, tmp_path):
    skseq.save(fitted(container(["在北"])), tmp_path / "model")
    assert "在北" in answers(skseq.load(tmp_path / "model"))[0]


@pytest.mark.parametrize("dictionary", ["words.txt", [None], [["a", "b"]]])
def test_predict_refuses_what_fit_would(dictionary):
    with pytest.raises(TypeError, match="dictionary"):
        answers(fitted(None).set_params(dictionary=dictionary))
