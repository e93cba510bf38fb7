"""Units, language models and Seq2Seq."""

import math
import pickle
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from itertools import product

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import softmax
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV

import skseq
from skseq._data import Strings
from skseq._inputs import SPELLERS, Stream, Units
from skseq._neural import stream_batches
from skseq.datasets import make_dates, make_messages
from skseq.generation import LanguageModel, Seq2Seq

TEXTS, HELD = make_messages(60, random_state=0)[0], make_messages(20, random_state=1)[0]
DATES = make_dates(60, random_state=0)
SMALL = {"hidden_size": 16, "embedding_dim": 8, "max_epochs": 3, "learning_rate": 0.02}
SMALL |= {"random_state": 0, "mixed_precision": False, "device": "cpu", "batch_size": 8}
NETWORKS = ["lstm", "gru", "rnn", "cnn", "attention"]
PAIRINGS = [
    {"encoder": "cnn", "n_layers": 2},
    {"encoder": "lstm", "attention": False},
    {"encoder": "attention", "decoder": "transformer"},
]
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)]


@pytest.fixture(scope="module", params=[*NETWORKS, "ngram"])
def language_model(request):
    return LanguageModel(**SMALL, encoder=request.param, window=16).fit(TEXTS)


@pytest.fixture(scope="module", params=PAIRINGS, ids=str)
def seq2seq(request):
    return Seq2Seq(**SMALL | request.param).fit(*DATES)


@pytest.mark.parametrize("kind", ["char", "word", "subword"])
@given(
    st.lists(
        st.text(st.characters(exclude_characters="\ufdd1") | st.sampled_from("ab 你")),
        max_size=5,
    )
)
def test_units_lose_nothing(kind, texts):
    units = Units(kind, Strings.pack()).learn(texts * 2, 20, 2)
    ids, offsets = units.encode(texts)
    rows = [row[:-1].tolist() for row in np.split(ids, offsets[1:-1])][: len(texts)]
    assert [units.decode(row, False) for row in rows] == texts
    tokens = [text for text in texts if text]
    units = units.learn([tokens], 20, 1)
    assert units.decode(units.encode([tokens]).ids[:-1].tolist(), True) == tokens


def test_unknown_words_fall_back_to_smaller_units():
    units = Units("word", Strings.pack()).learn(["a cat, a cat's"], 9, 2)
    ids = units.encode(["a cats é"]).ids[:-1].tolist()
    assert [units._listed[i] for i in ids] == [
        "a",
        " cat",
        "s",
        " ",
        "c",
        "3",
        "a",
        "9",
    ]
    sizes = [
        len(Units(kind, Strings.pack()).learn(TEXTS, 60, 2).encode(HELD).ids)
        for kind in ("char", "subword")
    ]
    assert sizes[1] < 0.7 * sizes[0]


@pytest.mark.parametrize("carries", [True, False])
def test_an_epoch_visits_each_unit_once_and_rows_follow_on(carries):
    offsets = np.cumsum([0, 1, 5000, 7, 8, 9, 300])
    steps = stream_batches(
        Stream(None, offsets), 8, 4, carries, np.random.default_rng(0)
    )
    seen = np.concatenate([np.arange(a, a + n) for step in steps for a, n, _ in step])
    assert sorted(seen) == list(range(offsets[-1]))
    assert any(step[0, 2] for step in steps) == carries
    for before, step in zip(steps, steps[1:], strict=False):  # noqa: RUF007
        if step[0, 2]:
            assert (step[:, 0] == before[: len(step), :2].sum(axis=1)).all()
            assert not np.isin(step[:, 0], offsets).any()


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

    def test_sees_no_future_and_no_neighbour(self, language_model):
        model, text = language_model.model_, " ".join(HELD)[:300]

        def by_unit(*texts):
            return model.log_probabilities(model.reader.encode(list(texts)), "cpu", 999)

        whole = by_unit(text)
        for n in 1, 7, 8, 9, 100, 257:
            assert_allclose(
                by_unit(text[:n] + "S" * 20, "other")[:n], whole[:n], atol=1e-5
            )
            assert_allclose(by_unit("one", text[:n])[4:-1], whole[:n], atol=1e-5)
        assert not np.allclose(by_unit("S" + text[1:])[1:4], whole[1:4])

    def test_sampling_follows_the_scores(self, language_model):
        model, prefix = language_model.model_, "My c"
        units = [
            model.reader.decode([i], False)
            for i in range(SPELLERS.stop, len(model.reader))
        ]
        stream = model.reader.encode([prefix + unit for unit in units] + [prefix])
        logs = model.log_probabilities(stream, "cpu", 999)[
            stream.offsets[:-1] + len(prefix)
        ]
        assert 0.9 < np.exp(logs).sum() <= 1 + 1e-5
        drawn = Counter(
            language_model.sample(
                prefix, 2, max_length=1, n_samples=4000, random_state=0
            )
        )
        assert_allclose(
            [drawn[prefix + u] / 4000 for u in [*units, ""]],
            softmax(logs / 2),
            atol=0.03,
        )
        greedy = language_model.sample(prefix, 0, max_length=40)
        assert greedy[4] == units[logs.argmax()]
        for options in {"top_k": 1}, {"top_p": 1e-6}:
            assert language_model.sample(prefix, max_length=40, **options) == greedy
        assert language_model.sample(greedy[:19], 0, max_length=9) == greedy[:28]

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


def test_kneser_ney_is_the_textbook_formula():
    texts = ["abracadabra", "cabbar", "", "arab"]
    model = LanguageModel(encoder="ngram", order=3).fit(texts)
    grams = [Counter(), Counter(), Counter()]
    for text in texts:
        grams[2].update(f"^^{text}$"[i : i + 3] for i in range(len(text) + 1))
    for gram, count in grams[2].items():
        grams[1][gram[1:]] += count if gram[1] == "^" else 1
    grams[0].update(gram[1:] for gram in grams[1])

    def chance(gram):
        if not gram:
            return 1 / len(model.model_.reader)
        counts = grams[len(gram) - 1]
        n = [0, *(1 + list(counts.values()).count(k) for k in (1, 2, 3, 4))]
        cut = [
            0,
            *(
                k - (k + 1) * n[1] / (n[1] + 2 * n[2]) * n[k + 1] / n[k]
                for k in (1, 2, 3)
            ),
        ]
        cut = [min(max(d, 0.1), k - 0.01) if k else 0 for k, d in enumerate(cut)]
        if not (peers := [c for g, c in counts.items() if g[:-1] == gram[:-1]]):
            return chance(gram[1:])
        left = sum(cut[min(c, 3)] for c in peers)
        return (
            counts[gram] - cut[min(counts[gram], 3)] + left * chance(gram[1:])
        ) / sum(peers)

    for text in "abra", "ddc", "":
        expected = sum(
            math.log(chance(f"^^{text}$"[i : i + 3])) for i in range(len(text) + 1)
        )
        assert model.score_samples([text])[0] == pytest.approx(expected, rel=1e-5)


def test_the_ngram_model_imports_no_torch():
    code = "import sys; from skseq.generation import LanguageModel as M;"
    code += "M(encoder='ngram').fit(['ab']).sample(); assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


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


def test_validation_and_warm_start():
    model = LanguageModel(**SMALL, warm_start=True).fit(TEXTS, X_val=HELD)
    before = model.score(HELD)
    assert max(step["val_score"] for step in model.history_) == pytest.approx(before)
    model.set_params(learning_rate=1e-9).fit(["新的字"])
    assert model.score(HELD) == pytest.approx(before, abs=0.1)
    assert "新" in model.model_.reader.names.unpack()
    model = Seq2Seq(**SMALL, early_stopping=True, warm_start=True).fit(*make_dates(200))
    assert "val_score" in model.history_[-1]
    model.set_params(max_epochs=20).fit(["新"] * 16, ["旧"] * 16)
    assert model.predict(["新"])[0] == "旧"


def target_scores(model, source, targets):
    units, network = model.model_.reader, model.model_.on("cpu")
    streams = units.encode([source] * len(targets)), units.encode(targets)
    loss = network.objective(*streams, np.ones(len(streams[1].ids)))
    with torch.no_grad():
        return np.array([-loss(np.array([i])).item() for i in range(len(targets))])


class TestEverySeq2Seq:
    def test_the_decoder_sees_no_future(self, seq2seq):
        units, network = seq2seq.model_.reader, seq2seq.model_.on("cpu")
        streams = (
            units.encode(["98-02-26"] * 2),
            units.encode(["26/Feb/1998", "26/Jan"]),
        )
        first_three = np.isin(np.arange(19), [0, 1, 2, 12, 13, 14])
        loss = network.objective(*streams, first_three)
        assert loss(np.array([0])).item() == pytest.approx(
            loss(np.array([1])).item(), abs=1e-5
        )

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

    @pytest.mark.parametrize("pairing", PAIRINGS, ids=str)
    def test_a_wide_beam_finds_the_best_of_all_targets(self, pairing):
        rng = np.random.default_rng(0)
        X, y = (
            ["".join(rng.choice(list("ab"), rng.integers(1, 4))) for _ in range(40)]
            for _ in "Xy"
        )
        model = Seq2Seq(**SMALL | pairing, beam_size=16, max_length=5).fit(X, y)
        targets = ["".join(row) for n in range(6) for row in product("ab", repeat=n)]
        for source in "a", "ba", "bbb":
            assert (
                model.predict([source])[0]
                == targets[target_scores(model, source, targets).argmax()]
            )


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


def test_dates_are_distinct_and_agree():
    X, y = make_dates(3000, random_state=0)
    dates = [datetime.strptime(target, "%d/%b/%Y") for target in y]
    assert [f"{date:%y-%m-%d}" for date in dates] == X and len(set(X)) == 3000
    assert {date.year for date in dates} == set(range(1950, 2050))
