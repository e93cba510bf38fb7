"""The neural classifiers beyond the common contract."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special
from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_union
from sklearn.preprocessing import FunctionTransformer

import skseq
from skseq.classifiers import (
    AttentionClassifier,
    BertClassifier,
    CNNClassifier,
    LSTMClassifier,
)
from skseq.datasets import make_messages
from skseq.features import Gazetteer, TextEmbedder, TopicFeatures
from skseq.io import read_csv
from tests.helpers.classifiers import QUICK, SIZES, TEST, TRAIN, small
from tests.helpers.estimators import fitted


def test_last_pooling_sees_every_window():
    model = small(LSTMClassifier, pooling="last", window=16, bidirectional=False).fit(
        *TRAIN
    )
    first, second = model.transform(
        [f"{word} " * 9 + "and " * 99 for word in ("card", "box")]
    )
    assert np.abs(first - second).max() > 0.01


@pytest.mark.parametrize(
    ("cls", "change"),
    [
        *(
            (CNNClassifier, {name: value})
            for name, value in {
                "kernel_sizes": [1, 9], "affix_dim": 0, "char_encoder": "cnn", "dense_size": 8,
                "label_smoothing": 0, "linear_weight": 0.3, "tokenizer": str.split,
            }.items()
        ),
        *((LSTMClassifier, {"pooling": p}) for p in ["mean", "attention", "last"]),
        *((LSTMClassifier, {"cell": cell}) for cell in ["gru", "rnn"]),
        (LSTMClassifier, {"window": 4}),
        (AttentionClassifier, {"pooling": "attention"}),
        (AttentionClassifier, {"positions": "learned"}),
    ],
    ids=str,
)  # fmt: skip
def test_each_option_has_an_effect(cls, change):
    model = small(cls, **change).fit(*TRAIN)
    assert model.score(*TEST) > 0.5
    assert not np.allclose(
        model.predict_proba(TEST[0]), fitted(small(cls), *TRAIN).predict_proba(TEST[0])
    )


def test_the_three_outputs_agree():
    model = small(linear_weight="auto").fit(*TRAIN)
    assert_allclose(
        special.softmax(model.decision_function(TEST[0]), axis=1),
        model.predict_proba(TEST[0]),
    )
    assert (
        model.transform(TEST[0]).shape
        == (100, 64)
        == (100, len(model.get_feature_names_out()))
    )
    model.fit(TRAIN[0], [label == "billing" for label in TRAIN[1]])
    assert_allclose(
        special.expit(model.decision_function(TEST[0])),
        model.predict_proba(TEST[0])[:, 1],
    )


@pytest.mark.parametrize("frozen", [True, False])
def test_an_unseen_word_uses_its_vector(frozen, tmp_path):
    lines = [f"w{n}x {n % 2 * 2 - 1} {n / 100}" for n in range(100)]
    (tmp_path / "vectors").write_text("\n".join(lines))
    X, y = [f"w{n}x" for n in range(100)], [0, 1] * 50
    model = small(
        embeddings=tmp_path / "vectors",
        freeze_embeddings=frozen,
        affix_dim=0,
        layer_norm=False,
        max_epochs=20,
    )
    skseq.save(model.fit(X[:60], y[:60]), tmp_path / "model")
    (tmp_path / "vectors").unlink()
    assert skseq.load(tmp_path / "model").score(X[60:], y[60:]) == 1


@pytest.mark.parametrize("seed", [1, 2, 3])
@pytest.mark.parametrize(("n_common", "n_rare"), [(30, 2), (100, 3), (1000, 10)])
def test_balanced_weights_leave_the_common_class_alone(corpus, n_common, n_rare, seed):
    X, y = read_csv(corpus("sms_spam/SMSSpamCollection"), text_column=1, label_column=0)
    X, y, rng = np.array(X, object), np.array(y), np.random.default_rng(seed)
    ham, spam = (rng.permutation(np.flatnonzero(y == name)) for name in ("ham", "spam"))
    rows = np.append(ham[:n_common], spam[:n_rare])
    model = CNNClassifier(class_weight="balanced", random_state=seed, device="cpu")
    model.fit(X[rows], y[rows])
    false, found = ((model.predict(X[r[-300:]]) == "spam").mean() for r in (ham, spam))
    assert false < 0.1
    assert found > 2 * false


@pytest.mark.parametrize("seed", [0, 1])
def test_balanced_weights_leave_several_common_classes_alone(corpus, seed):
    X, y = read_csv(corpus("ag_news/test.csv"), text_column=2, label_column=0)
    X, y, rng = np.array(X, object), np.array(y), np.random.default_rng(seed)
    is_rare = y == y[0]
    common, rare = (rng.permutation(np.flatnonzero(m)) for m in (~is_rare, is_rare))
    rows = np.append(common[:500], rare[:3])
    model = CNNClassifier(class_weight="balanced", random_state=seed, device="cpu")
    assert np.mean(model.fit(X[rows], y[rows]).predict(X[common[500:]]) == y[0]) < 0.05


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("counts", [(50, 50), (75, 25), (99, 1), (1, 3)])
def test_conflicting_copies_get_about_their_shares(counts, seed):
    X, y = make_messages(300, random_state=0)
    labels = np.repeat(["billing", "repair"], counts).tolist()
    model = CNNClassifier(random_state=seed, device="cpu")
    model.fit(X + ["what about that"] * len(labels), y + labels)
    probabilities = dict(
        zip(model.classes_, model.predict_proba(["what about that"])[0], strict=True)
    )
    share = probabilities["billing"] / (
        probabilities["billing"] + probabilities["repair"]
    )
    assert share == pytest.approx(
        counts[0] / sum(counts), abs=0.03 if sum(counts) > 8 else 0.2
    )
    assert probabilities["billing"] + probabilities["repair"] > 0.8


def test_random_labels_give_modest_probabilities():
    X, _ = make_messages(3000, random_state=0)
    y = np.random.default_rng(0).integers(2, size=2500)
    model = small(linear_weight="auto").fit(
        [f"{t} n{i}" for i, t in enumerate(X[:2500])], y
    )
    assert model.predict_proba(X[2500:]).max(axis=1).mean() < 0.58


def test_texts_held_out_for_calibration_are_learnt_too():
    X, y = (
        [f"w{n}x" for n in range(300)],
        np.random.default_rng(0).integers(3, size=300),
    )
    assert small(linear_weight=0.9).fit(X, y).score(X, y) == 1
    options = {
        "word_dropout": 0,
        "input_dropout": 0,
        "max_epochs": 30,
        "learning_rate": 0.05,
    }
    assert small(**options).fit(X, y).score(X, y) > 0.98


def test_early_stopping_restores_the_best_epoch():
    y_val = [*TEST[1][:-1], "a label that training lacks"]
    model = small(max_epochs=60, patience=3, linear_weight="auto")
    scores = [
        h["val_score"] for h in model.fit(*TRAIN, X_val=TEST[0], y_val=y_val).history_
    ]
    assert len(scores) == np.argmax(scores) + 4 < 60
    assert model.score(TEST[0], y_val) == pytest.approx(max(scores))
    assert "val_score" not in model.set_params(max_epochs=2).fit(*TRAIN).history_[-1]
    X = [f"{text} n{i} m{i} k{i}" for i, text in enumerate(TRAIN[0])]
    assert (
        "val_score"
        in model.set_params(early_stopping=True).fit(X, TRAIN[1]).history_[-1]
    )


@pytest.mark.parametrize("linear_weight", [0, 0.9])
def test_fine_tuning_adds_words_and_classes(linear_weight):
    model = small(linear_weight=linear_weight, warm_start="fine_tune").fit(*TRAIN)
    known, X = model.predict(TEST[0]), ["grüezi", "grüezi mitenand", *TRAIN[0][:8]]
    y = ["a greeting"] * 2 + TRAIN[1][:8]
    model.set_params(max_epochs=1, learning_rate=1e-9).fit(X, y)
    assert (
        np.mean(
            model.classes_[1 + model.predict_proba(TEST[0])[:, 1:].argmax(axis=1)]
            == known
        )
        > 0.9
    )
    assert (
        model.set_params(max_epochs=30, learning_rate=0.005).fit(X, y).predict(X[:1])
        == y[:1]
    )


def parity(texts):
    return np.array([[1e6 * (int(text[1:]) % 2), 1e6] for text in texts])


@pytest.mark.parametrize("mode", ["concat", "attention"])
@pytest.mark.parametrize("cls", SIZES)
def test_the_network_uses_the_expansion(cls, mode):
    X, y = [f"x{n}" for n in range(400)], [0, 1] * 200
    model = small(
        cls, expansion=FunctionTransformer(parity), expansion_mode=mode, affix_dim=0
    )
    assert model.fit(X[:300], y[:300]).score(X[300:], y[300:]) > 0.95
    assert (
        model.transform(X).shape[1]
        == fitted(small(cls), X, y).transform(X).shape[1] + 64
    )


def test_a_gazetteer_as_the_expansion(tiny_bert):
    X, y = [f"我在城{chr(0x4E00 + n)}" for n in range(200)], [0, 1] * 100
    gazetteer = Gazetteer({"odd": [text[2:] for text in X[1::2]], "none": ["zzz"]})
    for model in (
        small(),
        small(linear_weight=0.9),
        BertClassifier(model_name=tiny_bert, **QUICK),
    ):
        assert (
            model.set_params(expansion=gazetteer)
            .fit(X[:150], y[:150])
            .score(X[150:], y[150:])
            == 1
        )
    assert gazetteer.output == "column"
    assert model.expansion_.get_feature_names_out().tolist() == ["none", "odd"]


def test_expansions_are_searchable_seeded_and_saved(tmp_path):
    union = make_union(
        TfidfVectorizer(), TopicFeatures(4, n_passes=2), Gazetteer(["card"])
    )
    grid = {
        "expansion__topicfeatures__n_topics": [2, 4],
        "expansion_mode": ["attention"],
    }
    search = GridSearchCV(small(expansion=union), grid, cv=2, error_score="raise").fit(
        *TRAIN
    )
    skseq.save(search, tmp_path / "model")
    for twin in (
        skseq.load(tmp_path / "model"),
        clone(search.best_estimator_).fit(*TRAIN),
    ):
        assert_allclose(
            twin.predict_proba([*TEST[0], ""]), search.predict_proba([*TEST[0], ""])
        )


def test_another_network_as_the_expansion():
    X, y = (
        [f"{text} {'and so on ' * 20}{n}" for n, text in enumerate(TRAIN[0])],
        TRAIN[1],
    )
    inner = TextEmbedder(small(max_epochs=1, n_threads=2))  # which predicts in threads
    assert small(expansion=inner, mixed_precision=True).fit(X, y).score(X, y) > 0.5


def test_frozen_topics_are_not_refitted(tmp_path):
    topics = TopicFeatures(4, n_passes=2).fit(TRAIN[0])
    before = topics.topics_
    search = GridSearchCV(
        small(expansion=FrozenEstimator(topics)), {"dropout": [0, 0.2]}, cv=2
    )
    assert search.fit(*TRAIN).best_estimator_.expansion_.topics_ is before
    assert topics.random_state is None
    skseq.save(search, tmp_path / "model")
    assert_allclose(
        skseq.load(tmp_path / "model").predict_proba(TEST[0]),
        search.predict_proba(TEST[0]),
    )


@pytest.mark.parametrize(
    "expansion",
    [
        "lda",
        TopicFeatures,
        FunctionTransformer(),
        FunctionTransformer(lambda X: [[np.nan]] * len(X)),
    ],
)
def test_a_bad_expansion(expansion):
    with pytest.raises((TypeError, ValueError), match="expansion must"):
        small(expansion=expansion).fit(*TRAIN)


def test_bert_pools_what_transformers_gives(tiny_bert):
    from transformers import AutoModel, AutoTokenizer

    model = BertClassifier(
        model_name=tiny_bert, max_epochs=1, n_fine_tune_layers=0, device="cpu"
    ).fit(*TRAIN)
    tokenizer, encoder = (
        cls.from_pretrained(tiny_bert) for cls in (AutoTokenizer, AutoModel)
    )
    X = ["Ada visited New-York.", "Oslo"]
    states = [
        encoder(**tokenizer(text, return_tensors="pt")).last_hidden_state for text in X
    ]
    assert_allclose(
        model.transform(X), [s[0, 1:-1].mean(dim=0).detach() for s in states], atol=1e-5
    )


@pytest.mark.cuda
@pytest.mark.parametrize("cls", SIZES)
def test_cuda_agrees_with_the_cpu(cls):
    model = small(cls, device="cuda").fit(*TRAIN)
    on_gpu = model.predict_proba(TEST[0])
    assert_allclose(
        model.set_params(device="cpu").predict_proba(TEST[0]), on_gpu, atol=1e-4
    )
