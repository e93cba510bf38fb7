"""Nested, crossing and same-bounds spans, and credit for overlap, against brute force."""

import random
import time
from collections import Counter

import numpy as np
import pytest

from skseq.metrics import (
    reweighted_score,
    slice_scores,
    span_classification_report,
    span_confusion_matrix,
    span_errors,
    span_f1_score,
    span_precision_recall_f1_support,
)
from skseq.spans import Span, convert_scheme, tags_to_spans


def random_spans(rng, n_rows=3):
    def span():
        return *sorted(rng.sample(range(9), 2)), rng.choice("AB")

    return [[span() for _ in range(rng.randrange(7))] for _ in range(n_rows)]


def overlap(a, b):
    return a[0] < b[1] and b[0] < a[1]


def most_pairs(true, predicted):
    if not true:
        return 0
    first, *rest = true
    taking = (
        1 + most_pairs(rest, predicted - {p}) for p in predicted if overlap(first, p)
    )
    return max([most_pairs(rest, predicted), *taking])


def brute_force(y, predicted, weights, mode):
    """Rows of true, predicted and correct counts, by label."""
    labels = sorted({span[2] for row in y + predicted for span in row})
    counts = np.zeros((3, len(labels)))
    for *rows, weight in zip(y, predicted, weights, strict=True):
        for k, label in enumerate(labels):
            a, b = ({span for span in row if span[2] == label} for row in rows)
            near = most_pairs(a - b, b - a) if mode == "overlap" else 0
            counts[:, k] += weight * np.array([len(a), len(b), len(a & b) + near])
    return counts


def assert_scores(y, predicted, counts, **options):
    def measures(true, found, right):
        ratios = (right, found), (right, true), (2 * right, true + found)
        return np.array([a / np.maximum(b, 1e-9) for a, b in ratios])

    by_label = measures(*counts)
    expected = {
        None: by_label,
        "micro": measures(*counts.sum(axis=1)),
        "macro": by_label.mean(axis=1),
        "weighted": by_label @ counts[0] / max(counts[0].sum(), 1e-9),
    }
    for average, values in expected.items():
        *found, support = span_precision_recall_f1_support(
            y, predicted, average=average, **options
        )
        np.testing.assert_allclose(found, values)
        assert np.sum(support) == counts[0].sum()


@pytest.mark.parametrize("mode", ["conlleval", "overlap"])
def test_scores_of_spans(mode):
    rng = random.Random(0)
    for _ in range(300):
        y, predicted, weights = random_spans(rng), random_spans(rng), [1, 0.5, 3]
        counts = brute_force(y, predicted, weights, mode)
        predicted = [[Span(*span, 0.5) for span in row] for row in predicted]
        assert_scores(y, predicted, counts, mode=mode, sample_weight=weights)


def test_overlap_of_tags():
    rng, tags = random.Random(0), ["O", "B-A", "I-A", "I-A", "B-B", "I-B"]
    for _ in range(100):
        y, predicted = ([rng.choices(tags, k=n) for n in (9, 0, 6)] for _ in range(2))
        spans = [list(map(tags_to_spans, rows)) for rows in (y, predicted)]
        counts = brute_force(*spans, [2, 1, 0.5], "overlap")
        y = convert_scheme(y, rng.choice(["IOB1", "BILOU"]))
        assert_scores(y, predicted, counts, mode="overlap", sample_weight=[2, 1, 0.5])


def test_overlap_takes_what_the_other_modes_take():
    options = {"mode": "overlap", "label_names": ["O", "B-A", "I-A"]}
    assert span_f1_score([[1, 2, None]], [[0, 1, 1]], **options) == 1
    assert span_f1_score(np.array([[1], [0]]), np.array([[1], [0]]), **options) == 1
    assert span_f1_score([[], []], [[], []], mode="overlap") == 0
    report = span_classification_report(
        [["A", "A"]], [["O", "A"]], mode="overlap", output_dict=True
    )
    assert report["A"] == {"precision": 1, "recall": 1, "f1-score": 1, "support": 1}
    with pytest.raises(ValueError, match="mark no spans"):
        span_f1_score([["NOUN"]], [["VERB"]], mode="overlap")


def test_overlap_is_fast_where_all_spans_overlap():
    n = 20_000
    y, predicted = ([[(i, 10**6 - 2 * i - k, "A") for i in range(n)]] for k in (0, 1))
    started = time.process_time()
    assert span_f1_score(y, predicted, mode="overlap") == 1
    assert time.process_time() - started < 10


def test_each_span_is_in_one_pair():
    rng = random.Random(1)
    for _ in range(300):
        y, predicted = random_spans(rng), random_spans(rng)
        errors = span_errors(y, predicted)
        assert errors == span_errors(
            *([r[::-1] for r in rows] for rows in (y, predicted))
        )
        for s, (a, b) in enumerate(zip(map(set, y), map(set, predicted), strict=True)):
            own = {
                name: [e for e in found if e.row == s] for name, found in errors.items()
            }
            every = [e for found in own.values() for e in found]
            assert sorted(e.true for e in every if e.true) == sorted(a - b)
            assert sorted(e.predicted for e in every if e.predicted) == sorted(b - a)
            same = Counter(t[:2] for t in a - b) & Counter(p[:2] for p in b - a)
            for side in 1, 2:
                assert Counter(e[side][:2] for e in own["wrong type"]) == same
            assert all(overlap(*e[1:]) for e in own["wrong boundary"])
            assert not any(
                overlap(m.true, e.predicted)
                for m in own["missed"]
                for e in own["spurious"]
            )
        counts, types = span_confusion_matrix(y, predicted)
        true, found, right = brute_force(y, predicted, [1] * 3, "conlleval")
        assert counts[:-1].sum(axis=1).tolist() == true.tolist()
        assert counts[:, :-1].sum() == found.sum()
        assert counts.diagonal()[: len(types)].tolist() == right.tolist()


def test_a_prediction_pairs_with_the_closest_span():
    outer, inner, near = (0, 20, "A"), (0, 3, "A"), (0, 19, "A")
    assert span_errors([[outer, inner]], [[inner]])["missed"] == [(0, outer, None)]
    assert span_errors([[outer, inner]], [[near]])["wrong boundary"] == [
        (0, outer, near)
    ]


def test_a_prediction_has_the_weight_of_the_closest_span():
    y, mix = [[(0, 20, "A"), (5, 9, "B")]], {"A": 3, "B": 1}  # weights 1.5 and 0.5
    for wrong in [(5, 8, "B")], [(5, 8, "B"), (6, 9, "B")]:
        score = reweighted_score(y, [[(0, 20, "A"), *wrong]], mix)
        assert score == pytest.approx(2 * 1.5 / (2 + 1.5 + 0.5 * len(wrong)))


def test_slices_and_an_unchanged_mix():
    rng, X = random.Random(2), ["abababab"] * 8
    for _ in range(10):
        y, predicted = random_spans(rng, 8), random_spans(rng, 8)
        true, found, right = brute_force(y, predicted, [1] * 8, "conlleval")
        train = ["abab"], [[(0, 4, "A"), (1, 2, "B")]]
        parts = {p[:2]: p for p in slice_scores(X, y, predicted, train=train)}
        scores = [parts["class", label].score for label in "AB"]
        assert scores == pytest.approx(2 * right / (true + found))
        seen = (
            [[s for s in row if X[0][s[0] : s[1]] in ("abab", "b")] for row in rows]
            for rows in (y, predicted)
        )
        assert parts["seen", "yes"].score == pytest.approx(span_f1_score(*seen))
        score = reweighted_score(y, predicted, dict(zip("AB", true, strict=True)))
        assert score == pytest.approx(2 * right.sum() / (true + found).sum())
