"""Span types without a prefix, and -100, in every tool that reads labels."""

import numpy as np
import pytest
from imblearn.pipeline import make_pipeline
from sklearn.model_selection import GridSearchCV

from skseq import metrics
from skseq.classifiers import RetrievalClassifier
from skseq.datasets import make_ner
from skseq.inspection import find_label_errors
from skseq.io import read_conll, write_conll
from skseq.model_selection import StratifiedSequenceKFold
from skseq.sampling import Augmenter, DifficultySampler, RedundancySampler
from skseq.spans import convert_scheme
from skseq.taggers import CRFTagger


def prefixed(y):
    return [[tag if tag == "O" else f"I-{tag}" for tag in row] for row in y]


@pytest.fixture(scope="module")
def unclear():
    """Sentences, types among which "O" is commonest but under half, and wrong predictions."""
    X, y = [], []
    for words, tags in zip(*make_ner(90, random_state=0), strict=True):
        kept = [t for t, tag in enumerate(tags) if tag != "O" or t % 3 == 0]
        X.append([words[t] for t in kept])
        y.append([tags[t][2:] or "O" for t in kept])
    with pytest.raises(ValueError, match="scheme='IO'"):
        CRFTagger().fit(X, y)
    return X, y, [["LOC", *row[1:]] for row in y]


@pytest.mark.parametrize(
    ("true", "predicted", "expected"),
    [
        ("PER PER O", "PER PER O", (1, 1, 1, 1)),
        ("O O O", "PER PER O", (0, 0, 0, 0)),
        ("PER PER LOC", "PER PER O", (1, 0.5, 2 / 3, 2)),
        ("PER PER LOC O", "PER PER LOC LOC", (0.5, 0.5, 0.5, 2)),
        ("E-mail E-mail O", "E-mail O O", (0, 0, 0, 1)),
        ("E-mail mail O", "E-mail mail O", (1, 1, 1, 2)),
        ("E-PER O", "S-PER O", (1, 1, 1, 1)),
        ("S S O M", "S S O O", (1, 0.5, 2 / 3, 2)),
        ("B E O S", "M M O S", (1, 1, 1, 2)),
    ],
)
def test_span_scores_need_only_one_o(true, predicted, expected):
    found = metrics.span_precision_recall_f1_support(
        [true.split()], [predicted.split()]
    )
    assert found == pytest.approx(expected)


@pytest.mark.parametrize("score", [metrics.span_f1_score, metrics.span_errors])
def test_what_span_scores_refuse(score):
    with pytest.raises(ValueError, match="scheme='IO'"):
        score([["PER", "PER"]], [["PER", "LOC"]])
    assert score([["PER", "PER"]], [["PER", "LOC"]], scheme="IO") == score(
        [["I-PER", "I-PER"]], [["I-PER", "I-LOC"]]
    )
    for true, predicted in ("PER", "B-PER"), ("B-PER", "PER"):
        with pytest.raises(ValueError, match="'PER', which is not a span tag"):
            score([[true, "O"]], [[predicted, "O"]])


def test_span_tools_read_types_as_io(unclear):
    _, y, p = unclear
    for tool in metrics.span_errors, metrics.span_classification_report:
        assert tool(y, p) == tool(prefixed(y), prefixed(p))
    assert convert_scheme(y, "IO") == prefixed(y)


def test_a_scorer_agrees_with_the_tagger(unclear):
    own, scored = (
        GridSearchCV(CRFTagger(scheme="IO"), {"c2": [5, 0.1]}, cv=2, scoring=scoring)
        .fit(*unclear[:2])
        .cv_results_["mean_test_score"]
        .tolist()
        for scoring in (None, metrics.span_f1_scorer)
    )
    assert scored == pytest.approx(own)


def test_scores_of_spans_or_tokens_ask(unclear):
    X, y, p = unclear
    mix = {"PER": 1, "LOC": 2, "ORG": 3}
    with pytest.raises(ValueError, match="scheme='IO'.*scheme=None"):
        metrics.slice_scores(X, y, p)
    with pytest.raises(ValueError, match="scheme='IO'.*scheme=None"):
        metrics.reweighted_score(y, p, mix)
    tags = prefixed(y), prefixed(p)
    expected = metrics.slice_scores(X, *tags, train=(X, tags[0]))
    assert metrics.slice_scores(X, y, p, train=(X, y), scheme="IO") == expected
    assert metrics.reweighted_score(y, p, mix, scheme="IO") == metrics.reweighted_score(
        *tags, mix
    )
    whole = metrics.slice_scores(X, y, p, train=(X, y), scheme=None)[0]
    assert whole.support == sum(map(len, y))
    assert whole.score == pytest.approx(metrics.token_accuracy_score(y, p))


def test_training_labels_are_sliced_as_the_test_labels(unclear):
    X, y, _ = unclear
    words, labels = [[*X[0], *"abcdefghij"]], [[*y[0], *"O" * 10]]
    tags = prefixed(labels)
    assert metrics.slice_scores(
        words, labels, labels, train=(X, y)
    ) == metrics.slice_scores(words, tags, tags, train=(X, prefixed(y)))


@pytest.mark.parametrize("cls", [RedundancySampler, DifficultySampler, Augmenter])
def test_samplers_read_types_as_io(cls, unclear):
    X, y, _ = unclear
    sampler = cls(random_state=0, **({"n_copies": 2} if cls is Augmenter else {}))
    found = sampler.fit_resample(X, y)
    assert (found[0], prefixed(found[1])) == sampler.fit_resample(X, prefixed(y))
    for scheme in None, "IO":
        model = make_pipeline(sampler, CRFTagger(scheme=scheme)).fit(X, y)
        assert model[-1].scheme_ == scheme and model.score(X, y) > 0.9


@pytest.mark.parametrize("cls", [RedundancySampler, DifficultySampler])
def test_samplers_take_what_a_tagger_with_a_scheme_takes(cls, train):
    X, y = train
    spans_alone = [[None if tag == "O" else tag for tag in row] for row in y]
    stray = [["odd", *y[0][1:]], *y[1:]]
    for labels, scheme in (spans_alone, "IOB2"), (stray, None):
        model = make_pipeline(cls(random_state=0), CRFTagger(scheme=scheme))
        assert model.fit(X, labels).score(X, labels) > 0.9


def test_folds_and_label_errors_read_types_as_io(unclear):
    X, y, _ = unclear
    folds = [
        [test.tolist() for _, test in StratifiedSequenceKFold(3).split(X, labels)]
        for labels in (y, prefixed(y))
    ]
    assert folds[0] == folds[1]
    errors = [
        [
            error[:2]
            for error in find_label_errors(CRFTagger(scheme="IO"), X, labels, cv=2)
        ]
        for labels in (y, prefixed(y))
    ]
    assert errors[0] == errors[1] != []


@pytest.mark.parametrize("labels", ["O E-mail E-mail O O", "O S S O O M O"])
@pytest.mark.parametrize("scheme", ["auto", "IO"])
def test_types_that_resemble_tags(labels, scheme):
    y = [labels.split()] * 5
    X = [list("abcdefg"[: len(y[0])])] * 5
    tagger = CRFTagger(scheme=scheme).fit(X, y)
    assert tagger.scheme_ == "IO" and list(tagger.predict(X)) == y
    assert tagger.predict_spans(X)[0][0][:3] == (1, 3, y[0][1])


@pytest.mark.parametrize("mark", [-100, "-100"])
def test_minus_100_through_a_file(mark, train, tmp_path):
    X, path = train[0], tmp_path / "file"
    y, marked = ([[*row[:-1], last] for row in train[1]] for last in (None, mark))
    write_conll(path, X, marked)
    found, expected = CRFTagger().fit(*read_conll(path)), CRFTagger().fit(X, y)
    assert found.state_features_ == expected.state_features_
    write_conll(path, X, marked, unlabelled="_")
    assert read_conll(path, unlabelled="_") == (X, y)
    with pytest.raises(ValueError, match=r"y\[0\]\[1\] is None"):
        write_conll(path, [["a", "b"]], [[mark, None]])


@pytest.mark.parametrize("cls", [int, float, str])
def test_minus_100_is_a_class_only_among_negative_numbers(cls):
    X = ["good", "bad", "awful"]
    with pytest.raises(ValueError, match=r"y\[2\] is '?-100.*Drop an unlabelled text"):
        RetrievalClassifier().fit(X, np.array([1, 0, -100]).astype(cls))
    y = list(map(cls, [1, -1, -100]))
    assert RetrievalClassifier().fit(X, y).predict(X).tolist() == y
    assert metrics.slice_scores(X, y, [y[0], y[0], y[2]])[0].score == 2 / 3
