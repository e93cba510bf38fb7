"""A warm start learns its batch, and keeps what the earlier data taught."""

import copy
from itertools import compress

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import skseq
from skseq.classifiers import CNNClassifier
from skseq.datasets import make_messages, make_ner
from skseq.io import read_conll, read_csv, read_segmented
from skseq.taggers import BertCRFTagger, BiLSTMCRFTagger, CRFTagger, MEMMTagger
from skseq.text import SpanExtractor, WordSegmenter
from tests.helpers.corpora import DRINKS
from tests.helpers.devices import DEVICES

pytestmark = pytest.mark.filterwarnings("ignore:.*are illegal in")

SMALL = {"embedding_dim": 16, "max_epochs": 3, "random_state": 0, "warm_start": True}
GREETINGS = ["grüezi", "grüezi mitenand", "hoi zäme"], ["a greeting"] * 3


def divide(X, y, is_new):
    """The samples that are not new, and those that are."""
    new = np.array(list(map(is_new, y)))
    return [(list(compress(X, m)), list(compress(y, m))) for m in (~new, new)]


@pytest.mark.parametrize(
    "tagger",
    [
        CRFTagger(warm_start=True),
        MEMMTagger(warm_start=True),
        BiLSTMCRFTagger(**SMALL, hidden_size=32, device="cpu"),
    ],
    ids=lambda tagger: type(tagger).__name__,
)
def test_a_new_type_costs_under_a_point(corpus, tagger):
    (old, new), (test, _) = (
        divide(*read_conll(corpus(f"conll2003/eng.{name}")), lambda t: "I-MISC" in t)
        for name in ("train", "testa")
    )
    before = tagger.fit(old[0][::8], old[1][::8]).score(*test)
    for size in 2, 20:
        batch = new[0][:size], new[1][:size]
        warm = copy.deepcopy(tagger).fit(*batch)
        assert warm.score(*batch) > 0.95
        assert warm.score(*test) > before - 0.01


def test_a_new_class_costs_under_a_point(corpus):
    lines = corpus("trec/train_5500.label").read_text("latin-1").splitlines()
    tags, X = zip(*(line.split(" ", 1) for line in lines), strict=True)
    old, new = divide(X, [tag.split(":")[0] for tag in tags], lambda c: c == "NUM")
    model = CNNClassifier(**SMALL, device="cpu").fit(old[0][:2500], old[1][:2500])
    test, batch = (old[0][2500:], old[1][2500:]), (new[0][:20], new[1][:20])
    before = model.score(*test)
    assert model.fit(*batch).score(*batch) == 1
    assert model.score(*test) > before - 0.01
    assert model.score(new[0][20:], new[1][20:]) > 0.2


@pytest.mark.parametrize("device", DEVICES)
def test_a_classifier_keeps_one_small_batch_through_the_next(device, tmp_path):
    train, test = make_messages(300, random_state=0), make_messages(200, random_state=1)
    model = CNNClassifier(**SMALL, device=device).fit(*train)
    vectors, before = model.transform(test[0]), model.score(*test)
    skseq.save(model.fit(*GREETINGS), tmp_path / "model")
    model = skseq.load(tmp_path / "model")
    model.fit(
        ["adieu", "adieu mitenand"], ["a farewell"] * 2, X_val=test[0], y_val=test[1]
    )
    assert model.predict(["adieu", *GREETINGS[0]]).tolist() == [
        "a farewell",
        *GREETINGS[1],
    ]
    assert model.history_[-1]["val_score"] == pytest.approx(model.score(*test))
    assert model.score(*test) >= before - 0.01
    assert_allclose(model.transform(test[0]), vectors, atol=1e-5)


def test_without_a_linear_path_a_small_batch_is_refused(train, tiny_bert):
    quick = {"max_epochs": 1, "device": "cpu", "warm_start": True}
    for model, data, batch in [
        (BertCRFTagger(model_name=tiny_bert, **quick), train, DRINKS),
        (BiLSTMCRFTagger(linear_weight=0, **quick), train, DRINKS),
        (
            CNNClassifier(linear_weight=0, **quick),
            make_messages(90, random_state=0),
            GREETINGS,
        ),
    ]:
        n_classes = len(model.fit(*data).classes_)
        with pytest.raises(ValueError, match="forget.*half or more"):
            model.fit(*batch)
        assert len(model.classes_) == n_classes
        mixed = (new + list(old[::2]) for new, old in zip(batch, data, strict=True))
        assert len(copy.deepcopy(model).fit(*mixed).classes_) > n_classes
        assert (
            len(model.set_params(warm_start="fine_tune").fit(*batch).classes_)
            > n_classes
        )


def test_balanced_goes_by_all_data_so_far():
    for model, make in (CRFTagger(), make_ner), (CNNClassifier(**SMALL), make_messages):
        model.set_params(class_weight="balanced", warm_start=True)
        (X, y), (more_X, more_y) = make(200, random_state=0), make(10, random_state=1)
        together = copy.deepcopy(model).fit(X + more_X, y + more_y).class_weight_
        assert model.fit(X, y).fit(more_X, more_y).class_weight_ == pytest.approx(
            together, rel=0.05
        )


def test_a_changed_class_weight_takes_effect_on_a_small_batch():
    (X, y), (test, _) = (
        make_messages(300, random_state=0),
        make_messages(50, random_state=1),
    )
    model = CNNClassifier(**SMALL, device="cpu").fit(X, y)
    plain, heavy = (
        copy.deepcopy(model).set_params(class_weight=weights).fit(X[:2], y[:2])
        for weights in (None, {model.classes_[-1]: 5})
    )
    assert (heavy.predict_proba(test)[:, -1] > plain.predict_proba(test)[:, -1]).all()


def test_other_words_with_the_same_labels_are_other_data(train, test):
    tagger = CRFTagger(warm_start=True).fit(*train)
    before = tagger.score(*test)
    tagger.fit(
        [[f"未{len(word)}{word[::-1]}知" for word in row] for row in train[0]], train[1]
    )
    assert tagger.score(*test) > before - 0.1
    assert any(key[0] == f"word[0]:{train[0][0][0]}" for key in tagger.state_features_)


def test_turning_weights_on_does_not_flood(corpus):
    X, y = read_csv(corpus("thucnews_titles/dev.txt"), text_column=0, label_column=1)
    order = np.random.default_rng(0).permutation(len(X))
    old, rare = divide(
        [X[i] for i in order], [y[i] for i in order], lambda c: c == y[0]
    )
    model = CNNClassifier(**SMALL, device="cpu")
    model.fit(old[0][:600] + rare[0][:3], old[1][:600] + rare[1][:3])
    model.set_params(class_weight="balanced").fit(old[0][600:620], old[1][600:620])
    assert np.mean(model.predict(old[0][-1000:]) == y[0]) < 0.06


def test_a_new_type_does_not_flood_a_balanced_tagger(corpus):
    X, y = read_conll(corpus("conll2003/eng.train"))
    tagger = CRFTagger(class_weight="balanced", warm_start=True).fit(X[::10], y[::10])
    before = tagger.score(X[5::10], y[5::10])
    for _ in range(2):
        tagger.fit(DRINKS[0], [["O", "O", "I-DRINK", "O"]] * 2)
        assert tagger.predict(DRINKS[0])[0][2] == "I-DRINK"
        assert tagger.score(X[5::10], y[5::10]) > before - 0.01


def test_a_batch_of_one_disputed_text_gets_its_shares():
    model = CNNClassifier(**SMALL, device="cpu").fit(
        *make_messages(300, random_state=0)
    )
    model.fit(["what about that"] * 100, np.repeat(model.classes_[:2], [10, 90]))
    assert model.predict_proba(["what about that"])[0, :2] == pytest.approx(
        [0.1, 0.9], abs=0.03
    )


def test_a_list_leaves_the_column_names():
    X, y = make_messages(50, random_state=0)
    model = CNNClassifier(**SMALL, device="cpu").fit(pd.DataFrame({"title": X}), y)
    assert model.fit(*GREETINGS).feature_names_in_.tolist() == ["title"]


def test_an_extractor_unlearns_a_span_from_a_text_without_any():
    texts = [f"{name} lives here" for name in ("Ada", "Bob", "Eve")]
    model = SpanExtractor(CRFTagger(warm_start=True)).fit(texts, [[(0, 3, "PER")]] * 3)
    assert model.predict(["Who lives here"])[0]
    assert not model.fit(["Who lives here"] * 3, [[]] * 3).predict(["Who lives here"])[
        0
    ]


def test_a_foreign_sentence_costs_a_segmenter_under_a_point(corpus):
    words = read_segmented(corpus("sighan_pku/pku_test_gold.utf8"))
    model = WordSegmenter(CRFTagger(warm_start=True)).fit(words[:1000])
    before = model.score(words[1500:])
    assert model.fit([["New", "York", "is", "big"]]).score(words[1500:]) > before - 0.01
