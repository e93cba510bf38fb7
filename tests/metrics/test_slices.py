"""Slices, reweighting, kinds of span error and overlap, against plain loops and scipy."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import accuracy_score, f1_score

from skseq.datasets import make_ner
from skseq.metrics import (
    reweighted_score,
    slice_scores,
    span_confusion_matrix,
    span_errors,
    span_f1_score,
    span_precision_recall_f1_support,
    text_overlap,
    token_accuracy_score,
)
from skseq.spans import tags_to_spans
from skseq.taggers import HMMTagger

TAGS = st.sampled_from(["O", "B-X", "I-X", "B-Y", "I-Y"])


@pytest.fixture(scope="module")
def tagged():
    train, (X, y) = make_ner(15, random_state=0), make_ner(200, random_state=1)
    return train, X, y, list(HMMTagger().fit(*train).predict(X))


def by_name(slices):
    return {(part.by, part.value): part for part in slices}


def test_a_taggers_slices_are_the_scores_of_their_parts(tagged):
    train, X, y, predicted = tagged
    groups = pd.DataFrame({"odd": np.arange(200) % 2, "source": ["a", None] * 100})
    slices = slice_scores(X, y, predicted, train=train, groups=groups)
    parts = by_name(slices)
    assert parts["all", "all"].score == pytest.approx(span_f1_score(y, predicted))
    assert parts["odd", 1].score == pytest.approx(
        span_f1_score(y[1::2], predicted[1::2])
    )
    assert slices[-1].score == parts["odd", 1].score
    *_, f1, support = span_precision_recall_f1_support(y, predicted, average=None)
    assert [(p.score, p.support) for p in slices if p.by == "class"] == list(
        zip(f1, support, strict=True)
    )
    for part in (p for p in slices if p.by == "length"):
        low, high = int(part.value.split("-")[0]), int(part.value.split("-")[-1])
        own = (
            [row for row in rows if low <= len(row) <= high] for rows in (y, predicted)
        )
        assert part.score == pytest.approx(span_f1_score(*own))

    known = {
        tuple(x[a:b])
        for x, t in zip(*train, strict=True)
        for a, b, _ in tags_to_spans(t)
    }
    unseen = (
        [
            [s for s in tags_to_spans(t) if tuple(x[s[0] : s[1]]) not in known]
            for x, t in zip(X, rows, strict=True)
        ]
        for rows in (y, predicted)
    )
    assert parts["seen", "no"].score == pytest.approx(span_f1_score(*unseen))
    for by in "length", "frequency", "seen":
        assert sum(p.support for p in slices if p.by == by) == support.sum()
    assert list(pd.DataFrame(slices)) == [
        "by",
        "value",
        "score",
        "low",
        "high",
        "support",
    ]
    assert "seen: no" in str(slices)


def test_span_intervals_are_those_of_a_plain_bootstrap(tagged):
    _, X, y, predicted = tagged
    draws = np.random.default_rng(0).integers(200, size=(400, 200))
    scores = [
        span_f1_score(*([rows[s] for s in d] for rows in (y, predicted))) for d in draws
    ]
    found = slice_scores(X, y, predicted, confidence=0.8)[0]
    assert (found.low, found.high) == pytest.approx(
        np.quantile(scores, [0.1, 0.9]), abs=0.01
    )


@pytest.mark.parametrize(("right", "wrong"), [(3, 0), (40, 10), (1, 30)])
def test_accuracy_has_jeffreys_interval(right, wrong):
    n = right + wrong
    found = slice_scores(["a"] * n, [1] * n, [1] * right + [0] * wrong)[0]
    low, high = stats.beta(right + 0.5, wrong + 0.5).ppf([0.025, 0.975])
    assert found[2:] == pytest.approx((right / n, low, high, n), abs=0.04)


def test_texts_plain_labels_and_spans_in_strings():
    train = ["my card is lost", "the parcel"], ["a", "b"]
    X = ["My card is lost", "the card", "a zebra"]
    parts = by_name(slice_scores(X, ["a", "a", "c"], ["a", "b", "b"], train=train))
    assert [
        parts["seen", v].score for v in ("near-copy", "known words", "new words")
    ] == [1, 0, 0]
    assert parts["frequency", "0"].support == 1

    y, predicted = [["DET", None, "NOUN"]], [["DET", "VERB", "VERB"]]
    parts = by_name(
        slice_scores([list("abc")], y, predicted, train=([["a"]], [["DET"]]))
    )
    assert parts["all", "all"].score == token_accuracy_score(y, predicted)
    assert (parts["seen", "yes"].score, parts["seen", "no"].score) == (1, 0)

    y, train = [[], [(0, 3, "P"), (8, 11, "P")]], (["to Bob"], [[(3, 6, "P")]])
    parts = by_name(
        slice_scores(["", "Ada and Bob"], y, [[], [(8, 11, "P")]], train=train)
    )
    assert (parts["seen", "yes"].score, parts["seen", "no"].score) == (1, 0)
    with pytest.raises(ValueError, match="one value for each sample"):
        slice_scores(X, [1, 1, 1], [1, 1, 1], groups=[1])
    with pytest.raises(ValueError, match="X does not have"):
        slice_scores([["a"]], [["O", "O"]], [["O", "O"]])


@pytest.mark.parametrize("average", ["micro", "macro"])
def test_reweighting_is_repetition(average, tagged):
    y, predicted = np.random.default_rng(0).integers(3, size=(2, 90))
    rows = np.repeat(np.arange(90), np.array([1, 4, 2])[y])
    expected = f1_score(y[rows], predicted[rows], average=average)
    mix = pd.Series(y[rows]).value_counts()
    assert reweighted_score(y, predicted, mix, average=average) == pytest.approx(
        expected
    )
    assert reweighted_score(y, predicted, {0: 1, 1: 0, 2: 0}) == pytest.approx(
        accuracy_score(y[y == 0], predicted[y == 0])
    )
    _, _, y, predicted = tagged
    mix = dict(
        zip(
            ["LOC", "ORG", "PER"],
            span_precision_recall_f1_support(y, y, average=None)[3],
            strict=True,
        )
    )
    assert reweighted_score(y, predicted, mix, average=average) == pytest.approx(
        span_f1_score(y, predicted, average=average)
    )
    for bad, message in ({"LOC": 1}, "lacks"), (mix | {"loc": 1}, "has no"):
        with pytest.raises(ValueError, match=message):
            reweighted_score(y, predicted, bad)


@given(st.lists(st.lists(st.tuples(TAGS, TAGS), max_size=7), min_size=1, max_size=3))
def test_every_mistake_in_tags_is_listed_once(rows):
    y, predicted = (
        [[*(pair[i] for pair in row), "B-X"] for row in rows] for i in (0, 1)
    )
    errors, spans = (
        span_errors(y, predicted),
        [list(map(tags_to_spans, r)) for r in (y, predicted)],
    )
    assert errors == span_errors(*spans)
    for side, field in enumerate(["true", "predicted"]):
        expected = [
            (s, span)
            for s, own in enumerate(spans[side])
            for span in own
            if span not in spans[1 - side][s]
        ]
        found = [(e.row, getattr(e, field)) for kind in errors.values() for e in kind]
        assert sorted(pair for pair in found if pair[1]) == expected
    counts, types = span_confusion_matrix(y, predicted)
    assert counts.sum() - np.trace(counts[: len(types)]) == sum(
        map(len, errors.values())
    )


def test_plain_labels_have_no_span_errors():
    with pytest.raises(ValueError, match="mark no spans"):
        span_errors([["NOUN"]], [["VERB"]])
    with pytest.raises(ValueError, match="marks no spans"):
        span_errors(["spam"], ["ham"])


@pytest.mark.parametrize("threshold", [0.3, 0.6, 1])
def test_overlap_finds_the_closest_training_sample(threshold):
    rng = np.random.default_rng(0)
    train, test = (
        [rng.choice(list("abcde"), rng.integers(1, 7)).tolist() for _ in range(n)]
        for n in (150, 60)
    )

    def jaccard(*rows):
        a, b = ({*row, *zip(["^", *row], [*row, "$"], strict=True)} for row in rows)
        return len(a & b) / len(a | b)

    best = np.array([max(jaccard(row, other) for other in train) for row in test])
    found = text_overlap(
        train, [" ".join(row).upper() for row in test], similarity=threshold
    )
    np.testing.assert_allclose(found.similarities, best * (best >= threshold))
    assert found.exact == np.mean([row in train for row in test])
    assert found.near == np.mean(best >= threshold)
    assert all(
        r < 0 or jaccard(test[s], train[r]) == best[s] for s, r in enumerate(found.rows)
    )
    assert text_overlap([], ["a", ""]).near == text_overlap(["a"], []).near == 0
