"""Language models and Seq2Seq."""

import math
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV

import skseq
from skseq.generation import LanguageModel, Seq2Seq
from tests.helpers import generators
from tests.helpers.devices import DEVICES
from tests.helpers.generators import DATES, HELD, PAIRINGS, SMALL, TEXTS
from tests.helpers.processes import run_fresh

language_model, seq2seq = generators.language_model, generators.seq2seq


class TestEveryLanguageModel:
    def test_learns_and_scores_add_up(self, language_model):
        totals = language_model.score_samples(HELD)
        per_character = totals.sum() / sum(len(text) + 1 for text in HELD)
        assert language_model.score(HELD) == pytest.approx(per_character)
        assert language_model.perplexity(HELD) == pytest.approx(
            math.exp(-per_character)
        )
        assert (
            language_model.perplexity(HELD)
            < 15
            < language_model.perplexity(HELD, per="word")
        )
        assert np.isfinite(language_model.score_samples(["", "\ud83d未知\0"])).all()

    def test_survives_saving_and_threads(self, language_model, tmp_path):
        skseq.save(language_model, tmp_path / "model")
        expected = language_model.score_samples(HELD)
        for twin in (
            skseq.load(tmp_path / "model"),
            pickle.loads(pickle.dumps(language_model)),
        ):
            with ThreadPoolExecutor(8) as pool:
                found = list(pool.map(twin.score_samples, [[text] for text in HELD]))
            assert_allclose(np.ravel(found), expected, rtol=1e-5)
        assert clone(language_model).fit(pd.Series(TEXTS)).sample(
            random_state=0
        ) == twin.sample(random_state=0)
        with pytest.raises(NotFittedError):
            clone(language_model).sample()


def test_the_ngram_model_imports_no_torch():
    code = "import sys; from skseq.generation import LanguageModel as M;"
    code += "M(encoder='ngram').fit(['ab']).sample(); assert 'torch' not in sys.modules"
    run_fresh(code)


@pytest.mark.parametrize("device", DEVICES)
def test_the_state_is_carried_past_the_window(device):
    # A window of four starts anywhere in a run of six, so only a carried state can count them.
    options = SMALL | {"window": 4, "max_epochs": 6, "dropout": 0, "device": device}
    model = LanguageModel(**options).fit(["aaaaaab" * 600])
    # Without it no "b" would come. A quarter of all seeds miscount by one now and then.
    runs = list(map(len, model.sample("aaaaaab", 0, max_length=70).split("b")[:-1]))
    assert set(runs) <= {6, 7}
    assert runs.count(6) >= 6


def test_units_are_compared_in_a_search_and_lists_stay_lists():
    search = GridSearchCV(
        LanguageModel(encoder="ngram"), {"units": ["char", "word", "subword"]}
    )
    assert (search.fit(TEXTS).cv_results_["mean_test_score"] > -1.2).all()
    model = LanguageModel(encoder="ngram").fit([["北京", "很", "大"], ["a b", "c"]] * 3)
    assert model.sample(["北京"], 0) == ["北京", "很", "大"]
    assert model.sample(["a b"], 0) == ["a b", "c"]


@pytest.mark.parametrize("encoder", ["lstm", "ngram"])
def test_weights_settle_a_conflict(encoder):
    for weights, winner in ([9, 1], "ab"), ([1, 9], "ac"), ([0, 1], "ac"):
        model = LanguageModel(**SMALL | {"max_epochs": 9}, encoder=encoder)
        assert (
            model.fit(["ab", "ac"] * 20, sample_weight=weights * 20).sample("a", 0)
            == winner
        )


class TestEverySeq2Seq:
    @pytest.mark.parametrize("beam_size", [1, 3])
    def test_samples_are_independent(self, seq2seq, beam_size, tmp_path):
        skseq.save(seq2seq, tmp_path / "model")
        twin = skseq.load(tmp_path / "model").set_params(
            beam_size=beam_size, max_length=14
        )
        X = ["", "未知", "1" * 600, *DATES[0][:9]]
        together = twin.predict(X)
        assert (together.dtype, together.shape) == (object, (12,))
        assert together.tolist() == [twin.predict([text])[0] for text in X]
        assert twin.predict([]).shape == (0,)
        assert max(map(len, together)) <= 14


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("pairing", PAIRINGS, ids=str)
def test_tokens_are_reversed_at_any_length(pairing, device):
    rng = np.random.default_rng(0)
    X = [
        rng.choice(["北京", "a b", "c"], rng.integers(1, 5)).tolist()
        for _ in range(300)
    ]
    y = [row[::-1] for row in X]
    options = SMALL | {
        "hidden_size": 32,
        "embedding_dim": 16,
        "max_epochs": 12,
        "dropout": 0,
    }
    model = Seq2Seq(**options | pairing | {"device": device, "learning_rate": 0.01})
    assert model.fit(X[:250], y[:250]).score(X[250:], y[250:]) > 0.7


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": ["a"]}, "X has 2 texts and y has 1"),
        ({"y": ["a", None]}, r"y\[1\] is None"),
        ({"y": ["a", ["b", "c"]]}, r"y\[1\] must be a string"),
        ({"X": ["a", "b" * 9000]}, "Sample 1 has 9,001 units"),
        ({"X_val": ["a"]}, "both X_val and y_val"),
    ],
)
def test_bad_input_is_named(change, message):
    model = Seq2Seq(**SMALL)
    with pytest.raises((TypeError, ValueError), match=message):
        model.fit(**{"X": ["a", "b"], "y": ["c", "d"]} | change)
    assert vars(model).keys() == vars(clone(model)).keys()
