"""Label errors, explanations, displays and HTML."""

import warnings
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from matplotlib import font_manager, pyplot
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold
from sklearn.pipeline import make_pipeline

from skseq.classifiers import RetrievalClassifier
from skseq.datasets import make_messages, make_ner
from skseq.features import Gazetteer
from skseq.inspection import (
    HistoryDisplay,
    SpanConfusionDisplay,
    TransitionDisplay,
    feature_contributions,
    find_label_errors,
    highlight,
    token_attributions,
)
from skseq.spans import Span
from skseq.taggers import BiLSTMCRFTagger, CRFTagger, HMMTagger, MEMMTagger


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def bag_of_words():
    return make_pipeline(CountVectorizer(), LogisticRegression())


def test_flipped_labels_come_first_and_a_lone_class_is_not_accused():
    X, y = make_messages(600, random_state=0)
    truth, flipped = y[:], list(range(0, 600, 50))
    for row in flipped:
        y[row] = "repair" if y[row] != "repair" else "billing"
    y[1] = "unique"
    errors = find_label_errors(bag_of_words(), pd.Series(X, range(5, 605)), y)
    found = [e for e in errors[:12] if e.row in flipped]
    assert len(found) >= 10 and 1 not in [e.row for e in errors]
    assert all(
        (e.token, e.given, e.suggested) == (None, y[e.row], truth[e.row]) for e in found
    )
    options = {"groups": np.arange(600) // 7, "neighbor_weight": 0}
    assert (
        find_label_errors(bag_of_words(), X, y, cv=GroupKFold(3), **options)[0].row
        in flipped
    )
    with pytest.raises(ValueError, match="GroupKFold"):
        find_label_errors(bag_of_words(), X, y, **options)


def test_a_wrong_tag_is_located():
    X, y = make_ner(300, random_state=0)
    y[0], y[7][-1] = None, "B-LOC"
    assert find_label_errors(CRFTagger(), X, y)[0][:4] == (
        7,
        len(X[7]) - 1,
        "B-LOC",
        "O",
    )


@pytest.mark.parametrize("cls", [CRFTagger, MEMMTagger])
def test_contributions_sum_to_the_score_of_any_path(cls, train, vector_file):
    def sized(X):
        return [[{"word": word, "size": len(word) / 3} for word in row] for row in X]

    tagger = cls(embeddings=vector_file, class_weight={"PER": 3})
    model = make_pipeline(Gazetteer(["Oslo"]), tagger).fit(sized(train[0]), train[1])
    X = sized([["Ada", "Zork", "Oslo"]])
    paths, probabilities = zip(
        *tagger.predict_nbest(model[0].transform(X), 999)[0], strict=True
    )
    terms = feature_contributions(model, X * len(paths), paths)
    scores = np.array([sum(term.value for term in own) for own in terms])
    np.testing.assert_allclose(
        scores - scores[0], np.log(probabilities) - np.log(probabilities[0]), atol=1e-3
    )
    assert feature_contributions(model, [[], *X]) == [[], terms[0]]
    weights = tagger.state_features_
    for term in terms[0]:
        if term.feature[0] != "(" and term.feature != "size":
            assert term.value == weights[term.feature, term.state]


def test_attributions_are_a_linear_models_coefficients():
    model = bag_of_words().fit(["good film", "bad film", "so good"], [1, 0, 1])
    weights = dict(
        zip(model[0].get_feature_names_out(), model[1].coef_[0], strict=True)
    )
    found, empty, long = token_attributions(
        model, ["good,bad film", "", "good bad " * 300], 1
    )
    assert dict(found) == pytest.approx(
        {w: weights.get(w, 0) for w in ["good", ",", "bad", "film"]}
    )
    assert empty == [] and len(long) == 600
    model = RetrievalClassifier().fit(["我的卡", "我的包裹"], ["卡", "快递"])
    found = token_attributions(model, pd.DataFrame({"text": ["卡丢了"]}))[0]
    assert max(found, key=lambda pair: pair[1])[0] == "卡"


def test_the_wrong_kind_of_model_is_named(train):
    with pytest.raises(TypeError, match="CRFTagger or a MEMMTagger"):
        feature_contributions(HMMTagger().fit(*train), train[0])
    with pytest.raises(TypeError, match="needs a classifier"):
        token_attributions(HMMTagger().fit(*train), train[0])
    with pytest.raises(TypeError, match="history_"):
        HistoryDisplay.from_estimator(RetrievalClassifier().fit(["a"], [1]))


@pytest.mark.parametrize(
    "tagger", [CRFTagger(), HMMTagger(), BiLSTMCRFTagger(max_epochs=2)]
)
def test_displays_show_the_models_numbers(tagger, train, test):
    model = make_pipeline(tagger.fit(*train, X_val=test[0], y_val=test[1]))
    shown = TransitionDisplay.from_estimator(model).ax_
    states = [label.get_text() for label in shown.get_yticklabels()]
    image = shown.images[0].get_array()
    cells = {(states[i], states[j]): image[i, j] for i, j in np.argwhere(~image.mask)}
    assert cells == tagger.transition_features_
    assert not any(a == "O" and b.startswith("I") for a, b in cells)
    confusion = SpanConfusionDisplay.from_estimator(
        model, *test, ax=pyplot.subplots()[1]
    )
    assert (
        sum(int(text.get_text()) for text in confusion.ax_.texts)
        == confusion.counts.sum()
    )
    losses, scores = (
        ax.lines[0].get_ydata()
        for ax in HistoryDisplay.from_estimator(model).figure_.axes
    )
    assert (losses[-1], scores[-1]) == tuple(tagger.history_[-1].values())[1:]


def test_labels_are_drawn_as_they_are():
    labels = [r"B-$\bad$"]
    if any("CJK" in font.name for font in font_manager.fontManager.ttflist):
        labels.append("B-人名")
    display = SpanConfusionDisplay.from_predictions([labels], [labels])
    with warnings.catch_warnings():
        warnings.filterwarnings("error", ".*Glyph")
        display.figure_.canvas.draw()
    assert display.ax_.get_xticklabels()[0].get_text() == r"$\bad$"


@pytest.mark.parametrize(
    ("X", "y", "expected"),
    [
        ([list("我在北京")], [["O", None, "B-地", "E-地"]], "我在[北京 地]"),
        ([["a", "dog"], []], [["DET", "NOUN"], []], "[a DET] [dog NOUN]\n"),
        ([["in", "New", "York"]], [[Span(1, 3, "LOC", 0.5)]], "in [New York LOC 0.50]"),
        (
            ["Ada  Lee!"],
            [[(5, 9, "X"), (0, 8, "PER"), (1, 2, "Y")]],
            "[A[d Y]a  [Lee…] PER][…! X]",
        ),
        ([["no", "spans"]], [[]], "no spans"),
    ],
)
def test_highlighting(X, y, expected):
    assert repr(highlight(X, y)) == expected


def test_text_and_labels_stay_text():
    attack, tags, data = '"><script>alert(1)</script>&amp;', [], []
    parser = HTMLParser()
    parser.handle_starttag, parser.handle_data = (
        lambda tag, _: tags.append(tag),
        data.append,
    )
    parser.feed(highlight([[attack] * 3], [["O", f"B-{attack}", "O"]])._repr_html_())
    assert tags == ["div", "mark", "small"]
    assert [text.strip() for text in data] == [attack] * 4
