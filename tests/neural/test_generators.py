"""What needs a look inside a generator: its units, batches and scores by unit."""

import math
from collections import Counter
from itertools import product

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import softmax

from skseq._data import Strings
from skseq._neural.device import to_device
from skseq._neural.inputs import (
    HEX_DIGITS,
    Stream,
    UnitVocabulary,
    collate_sources,
    collate_units,
)
from skseq._neural.tasks.language import LanguageTask
from skseq.datasets import make_dates
from skseq.generation import LanguageModel, Seq2Seq
from tests.helpers import generators
from tests.helpers.generators import HELD, PAIRINGS, SMALL, TEXTS
from tests.helpers.networks import training_config

language_model, seq2seq = generators.language_model, generators.seq2seq


@pytest.mark.parametrize("kind", ["char", "word", "subword"])
@given(
    st.lists(
        st.text(st.characters(exclude_characters="\ufdd1") | st.sampled_from("ab 你")),
        max_size=5,
    )
)
def test_units_lose_nothing(kind, texts):
    units = UnitVocabulary(kind, Strings.pack()).learn(texts * 2, 20, 2)
    ids, offsets = units.encode(texts)
    rows = [row[:-1].tolist() for row in np.split(ids, offsets[1:-1])][: len(texts)]
    assert [units.decode(row, False) for row in rows] == texts
    tokens = [text for text in texts if text]
    units = units.learn([tokens], 20, 1)
    assert units.decode(units.encode([tokens]).ids[:-1].tolist(), True) == tokens


def test_unknown_words_fall_back_to_smaller_units():
    units = UnitVocabulary("word", Strings.pack()).learn(["a cat, a cat's"], 9, 2)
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
        len(UnitVocabulary(kind, Strings.pack()).learn(TEXTS, 60, 2).encode(HELD).ids)
        for kind in ("char", "subword")
    ]
    assert sizes[1] < 0.7 * sizes[0]


@pytest.mark.parametrize("carries", [True, False])
def test_an_epoch_visits_each_unit_once_and_rows_follow_on(carries):
    offsets = np.cumsum([0, 1, 5000, 7, 8, 9, 300])
    encoder = "lstm" if carries else "cnn"
    model = LanguageModel(**SMALL | {"encoder": encoder, "window": 8, "batch_size": 4})
    start = model._start(UnitVocabulary("char", Strings.pack()))
    task = LanguageTask(
        start, training_config(model), Stream(None, offsets), np.ones(6), None
    )
    steps = task.batches(0, np.random.default_rng(0))
    seen = np.concatenate([np.arange(a, a + n) for step in steps for a, n, _ in step])
    assert sorted(seen) == list(range(offsets[-1]))
    assert any(step[0, 2] for step in steps) == carries
    for before, step in zip(steps, steps[1:], strict=False):  # noqa: RUF007
        if step[0, 2]:
            assert (step[:, 0] == before[: len(step), :2].sum(axis=1)).all()
            assert not np.isin(step[:, 0], offsets).any()


class TestEveryLanguageModel:
    def test_sees_no_future_and_no_neighbour(self, language_model):
        model, text = language_model.model_, " ".join(HELD)[:300]

        def by_unit(*texts):
            return model.log_probabilities(
                model.vocabulary.encode(list(texts)), "cpu", 999
            )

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
            model.vocabulary.decode([i], False)
            for i in range(HEX_DIGITS.stop, len(model.vocabulary))
        ]
        stream = model.vocabulary.encode([prefix + unit for unit in units] + [prefix])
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


def test_kneser_ney_is_the_textbook_formula():
    texts = ["abracadabra", "cabbar", "", "arab"]
    model = LanguageModel(encoder="ngram", order=3).fit(texts)
    grams = [Counter(), Counter(), Counter()]
    for text in texts:
        grams[2].update(f"^^{text}$"[i : i + 3] for i in range(len(text) + 1))
    for gram, count in grams[2].items():
        grams[1][gram[1:]] += count if gram[1] == "^" else 1
    grams[0].update(gram[1:] for gram in grams[1])

    def probability(gram):
        if not gram:
            return 1 / len(model.model_.vocabulary)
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
            return probability(gram[1:])
        left = sum(cut[min(c, 3)] for c in peers)
        return (
            counts[gram] - cut[min(counts[gram], 3)] + left * probability(gram[1:])
        ) / sum(peers)

    for text in "abra", "ddc", "":
        expected = sum(
            math.log(probability(f"^^{text}$"[i : i + 3])) for i in range(len(text) + 1)
        )
        assert model.score_samples([text])[0] == pytest.approx(expected, rel=1e-5)


def test_validation_and_warm_start():
    model = LanguageModel(**SMALL, warm_start=True).fit(TEXTS, X_val=HELD)
    before = model.score(HELD)
    assert max(step["val_score"] for step in model.history_) == pytest.approx(before)
    model.set_params(learning_rate=1e-9).fit(["新的字"])
    assert model.score(HELD) == pytest.approx(before, abs=0.1)
    assert "新" in model.model_.vocabulary.names.unpack()
    model = Seq2Seq(**SMALL, early_stopping=True, warm_start=True).fit(*make_dates(200))
    assert "val_score" in model.history_[-1]
    model.set_params(max_epochs=20).fit(["新"] * 16, ["旧"] * 16)
    assert model.predict(["新"])[0] == "旧"


@torch.no_grad()
def unit_scores(model, source, target):
    """The log probability of each unit of the target, given the true ones before it."""
    vocabulary, network = model.model_.vocabulary, model.model_.network("cpu")
    ids, offsets = vocabulary.encode([target])
    sources = collate_sources(vocabulary.encode([source]), network.config, "cpu")
    targets, _ = collate_units(ids, offsets[:1], offsets[1:])
    sources, targets = to_device((sources, targets), torch.device("cpu"))
    return -network.decoder.nll(targets, None, *network(sources))[0].numpy()


class TestEverySeq2Seq:
    def test_the_decoder_sees_no_future(self, seq2seq):
        one, other = (
            unit_scores(seq2seq, "98-02-26", t) for t in ("26/Feb/1998", "26/Jan")
        )
        assert_allclose(one[:3], other[:3], atol=1e-5)
        assert one[3] != other[3]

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
            scores = [unit_scores(model, source, target).sum() for target in targets]
            assert model.predict([source])[0] == targets[np.argmax(scores)]
