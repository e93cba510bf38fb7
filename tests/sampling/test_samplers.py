"""RedundancySampler, DifficultySampler and Augmenter."""

import re
from collections import Counter
from itertools import chain

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from imblearn.over_sampling import RandomOverSampler
from imblearn.pipeline import make_pipeline
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.svm import LinearSVC

import skseq
from skseq.classifiers import CNNClassifier, RetrievalClassifier
from skseq.datasets import make_messages, make_ner, make_pos
from skseq.features import Gazetteer, TextColumn
from skseq.sampling import Augmenter, DifficultySampler, RedundancySampler
from skseq.sampling._editable import EditableTexts
from skseq.spans import convert_scheme, spans_to_tags, tags_to_spans
from skseq.taggers import CNNTagger, CRFTagger

NAMES = ["O", "B-PER", "I-PER", "B-ORG", "I-ORG", "B-LOC", "I-LOC"]
TEXTS = make_messages(150, weights=[9, 9, 3, 1], random_state=0)
ONLY = {
    "swap_rate": 0,
    "drop_rate": 0,
    "synonym_rate": 1,
    "n_copies": 1,
    "random_state": 0,
}


@pytest.fixture(
    params=[RedundancySampler(min_count=3), DifficultySampler(), Augmenter(n_copies=2)],
    ids=str,
)
def sampler(request):
    return clone(request.param).set_params(random_state=0)


class TestEverySampler:
    def test_in_a_search_that_is_saved(self, sampler, train, tmp_path):
        for model, data in (CRFTagger(), train), (RetrievalClassifier(), TEXTS):
            pipeline = make_pipeline(sampler, model)
            search = GridSearchCV(pipeline, {}, cv=2, error_score="raise").fit(*data)
            skseq.save(search, tmp_path / "model")
            assert search.best_score_ > 0.6
            assert skseq.load(tmp_path / "model").score(*data) == search.score(*data)

    def test_containers_come_back_in_kind(self, sampler, train):
        for X, y in train, TEXTS:
            before = repr((X, y))
            expected = sampler.fit_resample(X, y)
            assert repr((X, y)) == before
            series = [
                pd.Series(part, range(9, 9 + len(X)), name="n") for part in (X, y)
            ]
            found = sampler.fit_resample(*series)
            assert [(part.name, part.tolist()) for part in found] == [
                ("n", e) for e in expected
            ]
        table, _ = sampler.fit_resample(pd.DataFrame({"text": X}), np.array(y))
        assert table["text"].tolist() == expected[0]

    def test_integer_and_partial_labels(self, sampler, train):
        X, y = train
        expected = sampler.fit_resample(X, y)
        numbers = [[NAMES.index(tag) for tag in row] for row in y]
        found = clone(sampler).set_params(label_names=NAMES).fit_resample(X, numbers)
        assert [[NAMES[i] for i in row] for row in found[1]] == expected[1]
        X, y = sampler.fit_resample(X, [None, [None, *y[1][1:]], *y[2:]])
        assert CRFTagger().fit(X, y).score(*train) > 0.9

    @pytest.mark.parametrize("y", [["a"], ["a", "a"], ["a", "b"]])
    def test_tiny_data(self, sampler, y):
        assert set(sampler.fit_resample(["my card", ""][: len(y)], y)[1]) == set(y)

    def test_unequal_lengths(self, sampler):
        with pytest.raises(ValueError, match="inconsistent"):
            sampler.fit_resample(["a", "b"], ["x"])


def test_what_is_dropped_is_still_learned_and_what_is_rare_stays():
    X, y = make_ner(1500, random_state=0)
    X, y = (
        [*X, ["we", "drank", "Früh"], *X[:1] * 300],
        [*y, ["O", "O", "B-BEER"], *y[:1] * 300],
    )
    kept = RedundancySampler(random_state=0).fit(X, y).sample_indices_
    assert 1500 in kept and (kept > 1500).sum() < 20 and len(kept) < 1000
    assert (
        CRFTagger().fit([X[s] for s in kept], [y[s] for s in kept]).score(X, y) > 0.995
    )


def test_a_copy_with_another_label_is_not_redundant():
    X, y = ["my card"] * 200 + ["a parcel"] * 200, ["a"] * 199 + ["b"] * 201
    assert 199 in RedundancySampler(random_state=0).fit(X, y).sample_indices_
    with pytest.raises(TypeError, match="predict_proba"):
        RedundancySampler(LinearSVC()).fit(X, y)


@pytest.mark.parametrize("max_shift", [1, 1.5, 4])
def test_shares_follow_difficulty_within_the_bound(max_shift):
    X, y = make_messages(400, weights=[5, 5, 1, 0], random_state=0)
    X, y = [*X, *(f"thanks a lot {i}" for i in range(36))], [*y, *["thanks"] * 36]
    sampler = DifficultySampler(max_shift=max_shift, random_state=0)
    before, after = Counter(y), Counter(sampler.fit_resample(X, y)[1])
    shifts = {c: after[c] / after.total() / (before[c] / len(y)) for c in before}
    assert all(0.97 / max_shift < shift < 1.03 * max_shift for shift in shifts.values())
    assert set(sampler.sample_indices_) == set(range(len(y)))
    assert after.total() <= 1.01 * max_shift * len(y)
    assert sampler.difficulty_["delivery"] > sampler.difficulty_["thanks"]
    assert (shifts["delivery"] > 1.4 * shifts["thanks"]) == (max_shift > 1)


@given(
    scheme=st.sampled_from(
        ["IO", "IOB1", "IOB2", "IOE1", "IOE2", "BIOES", "BILOU", "BMES"]
    ),
    seed=st.integers(0, 999),
)
def test_augmented_spans_stay_whole_and_legal(scheme, seed):
    rng, X, y = np.random.default_rng(seed), [], []
    for _ in range(12):
        words, spans = [], []
        for span_type in rng.choice(list("PLo"), rng.integers(1, 6)).tolist():
            size = 1 if span_type == "o" else int(rng.integers(1, 4))
            spans += [(len(words), len(words) + size, span_type)] * (span_type != "o")
            words += [f"{span_type}w{i}" for i in rng.integers(3, size=size)]
        X.append(words)
        y += convert_scheme([spans_to_tags(spans, len(words))], scheme)
    synonyms = {
        "ow0": ["ow7 ow8"],
        "Pw0 Pw1": "Pw9",
        "Pw1 ow1": "cut",
        "Lw1": ["Lw5 Lw6"],
    }
    augmenter = Augmenter(
        n_copies=3, synonyms=synonyms, mentions={"L": ["Lw7 Lw8 Lw9"]}, swap_rate=0.5,
        drop_rate=0.5, random_state=seed,
    )  # fmt: skip
    X_new, y_new = augmenter.fit_resample(X, y)
    assert (X_new[:12], y_new[:12]) == (X, y) and len(X_new) > 12
    assert convert_scheme(y_new, scheme) == y_new
    for words, tags, s in zip(X_new, y_new, augmenter.sample_indices_, strict=True):
        assert [word[0] for word in words] == [tag[2:] or "o" for tag in tags]
        assert [span[2] for span in tags_to_spans(tags)] == [
            span[2] for span in tags_to_spans(y[s])
        ]


@pytest.mark.parametrize(
    ("text", "synonyms", "expected"),
    [
        ("Big  dogs, BIG cats", {"big": ["large"]}, "Large  dogs, LARGE cats"),
        ("a credit card!", {"credit card": "visa"}, "a visa!"),
        ("我很高兴。", {"高兴": ["开心"]}, "我很开心。"),
        (["a", "big", "dog"], {"big": ["very large"]}, ["a", "very", "large", "dog"]),
    ],
)
def test_synonyms_in_texts(text, synonyms, expected):
    assert Augmenter(**ONLY, synonyms=synonyms).fit_resample([text], [1]) == (
        [text, expected],
        [1, 1],
    )


def test_augmented_classes_keep_their_shares():
    X, y = ["ok", "a much longer text that has many words to drop"], ["short", "long"]
    assert Counter(Augmenter(n_copies=9).fit_resample(X, y)[1]) == {
        "short": 10,
        "long": 10,
    }


def test_dropping_joins_no_words():
    X, _ = Augmenter(n_copies=300, drop_rate=0.3).fit_resample(["aa bb-cc, dd"], [0])
    words = {
        word for text in X for word in text.replace("-", " ").replace(",", " ").split()
    }
    assert words == {"aa", "bb", "cc", "dd"} and all(X) and len(set(X)) > 20


def test_edits_of_one_text_equal_the_same_edits_one_by_one():
    rng = np.random.default_rng(0)
    for _ in range(200):
        text = "".join(rng.choice(list("ab-甲,  \n"), 14))
        data = EditableTexts([text], [0])
        extents = [match.span() for match in re.finditer(r"[ab]+|\S", text)]
        options = rng.choice(["", "", "x y", "kept"], len(extents)).tolist()
        edits = [(t, t + 1, new) for t, new in enumerate(options) if new != "kept"]
        for t, _, new in reversed(edits):
            before, after = text[: extents[t][0]], text[extents[t][1] :]
            if not new and not before[-1:].strip():
                after = after.lstrip()
            elif not new and re.fullmatch("[a-z]{2}", before[-1] + after[:1]):
                new = " "
            text = before + new + after
        assert data.apply(0, edits)[0] == text.strip()


def test_mentions_from_a_gazetteer_and_columns():
    options = ONLY | {"swap_rate": 1, "n_copies": 20}
    cities = Gazetteer({"LOC": {"北京", "哈尔滨"}})
    X, _ = Augmenter(**options, mentions=cities).fit_resample(["我在北京。"], ["a"])
    assert set(X) == {"我在北京。", "我在哈尔滨。"}
    X = [[{"word": "在", "pos": "p"}, {"word": "京", "pos": "n"}]]
    X, y = Augmenter(**options, mentions={"LOC": ["上海"]}).fit_resample(
        X, [["O", "B-LOC"]]
    )
    assert [tuple(token.values()) for token in X[1]] == [
        ("在", "p"),
        ("上", "n"),
        ("海", "n"),
    ]
    assert y[1] == ["O", "B-LOC", "I-LOC"]
    with pytest.raises(ValueError, match="mentions has the key 'loc'"):
        Augmenter(mentions={"loc": ["Oslo"]}).fit_resample(X, y)


def test_synonyms_from_vectors_are_near_and_alike(tmp_path):
    (tmp_path / "v").write_text(
        "Oslo 1 0\nRome 9 1\ncity 1 0.2\nin 0 1\nat 0.1 1\n7 0 2\n"
    )
    augmenter = Augmenter(**ONLY | {"n_copies": 9}, synonyms=tmp_path / "v")
    X, _ = augmenter.fit_resample([["in", "Oslo", "zzz"]], [["O", "B-LOC", "O"]])
    assert X[1:] == [["at", "Rome", "zzz"]] * 9


def test_plain_labels_move_with_their_tokens():
    X, y = make_pos(30, random_state=0)
    found = Augmenter(drop_rate=0.3, random_state=0).fit_resample(X, y)
    pairs = [set(zip(chain(*a), chain(*b), strict=True)) for a, b in (found, (X, y))]
    assert pairs[0] == pairs[1] and len(found[0]) > 300


def noise(n):
    """Random words, and an augmenter that leaves a copy only about half of them."""
    rng, words = np.random.default_rng(0), [f"w{i}" for i in range(3000)]
    synonyms = {word: rng.choice(words, 5).tolist() for word in words}
    augmenter = Augmenter(n_copies=5, synonyms=synonyms, random_state=0)
    return rng.choice(words, (n, 10)).tolist(), augmenter, rng


@pytest.mark.parametrize("container", [list, pd.Series, pd.DataFrame, None])
def test_copies_do_not_leak_into_a_classifiers_holdout(container):
    X, augmenter, rng = noise(400)
    X = X if container is None else container(list(map(" ".join, X)))
    model = CNNClassifier(max_epochs=2, early_stopping=True, random_state=0)
    steps = augmenter, clone(augmenter).set_params(n_copies=1), TextColumn()
    make_pipeline(*steps, RandomOverSampler(random_state=0), model).fit(
        X, rng.integers(4, size=400)
    )
    # The labels are random, so only a leak could beat one in four.
    assert model.history_[-1]["val_score"] < 0.5


@pytest.mark.parametrize("container", [list, pd.DataFrame])
def test_copies_do_not_make_a_class_look_easy(container):
    X, augmenter, rng = noise(300)
    X, y = container(list(map(" ".join, X))), rng.integers(4, size=300)
    sampler = DifficultySampler(random_state=0).fit(*augmenter.fit_resample(X, y))
    assert min(sampler.difficulty_.values()) > 0.5


def test_copies_do_not_leak_into_a_taggers_holdout():
    X, augmenter, rng = noise(400)
    y = [[label] * 10 for label in rng.choice(list("abcd"), 400).tolist()]
    model = CNNTagger(max_epochs=1, hidden_size=8, early_stopping=True, random_state=0)
    make_pipeline(augmenter, Gazetteer(["w1"]), model).fit(X, y)
    assert model.history_[-1]["val_score"] < 0.5
