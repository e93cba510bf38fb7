"""Span scores against seqeval."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from seqeval import metrics as seqeval
from seqeval import scheme as seqeval_schemes

from skseq import metrics
from skseq.spans import convert_scheme

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.UndefinedMetricWarning"
)

PREFIXES = {
    "IOB1": "BI",
    "IOB2": "BI",
    "IOE1": "IE",
    "IOE2": "IE",
    "BIOES": "BIES",
    "BILOU": "BILU",
}


class MendedIOE1(seqeval_schemes.IOE1):
    """seqeval's own starts no span at E unless it follows an E of its type."""

    start_patterns = seqeval_schemes.IOE2.start_patterns


SEQEVAL_SCHEMES = vars(seqeval_schemes) | {
    "BIOES": seqeval_schemes.IOBES,
    "IOE1": MendedIOE1,
}


def noisy_pair(scheme, seed):
    """Legal tags, and a copy in which a fifth are random."""
    rng = np.random.default_rng(seed)
    tags = ["O"] * 3 + [
        f"{p}-{span_type}" for p in PREFIXES[scheme] for span_type in ("A", "B-b", "C")
    ]
    true = convert_scheme(
        [rng.choice(tags, n).tolist() for n in rng.integers(0, 9, 40)], scheme
    )
    noise = [*tags, f"{PREFIXES[scheme][0]}-NEW"]
    return true, [
        [t if rng.random() < 0.8 else str(rng.choice(noise)) for t in r] for r in true
    ]


@pytest.mark.parametrize("average", ["micro", "macro", "weighted", None])
@pytest.mark.parametrize(
    ("mode", "scheme"),
    [("conlleval", s) for s in ("IOB1", "IOB2", "IOE1", "IOE2", "BIOES")]
    + [("strict", s) for s in PREFIXES],
)
def test_scores_equal_seqevals(mode, scheme, average):
    theirs = {"average": average}
    if mode == "strict":
        theirs |= {"mode": mode, "scheme": SEQEVAL_SCHEMES[scheme]}
    for seed in range(5):
        pair = noisy_pair(scheme, seed)
        for name in "precision", "recall", "f1":
            ours = getattr(metrics, f"span_{name}_score")(
                *pair, average=average, mode=mode
            )
            assert_allclose(ours, getattr(seqeval, f"{name}_score")(*pair, **theirs))
        assert metrics.token_accuracy_score(*pair) == pytest.approx(
            seqeval.accuracy_score(*pair)
        )


def test_strict_ioe1_counts_a_legal_span_that_seqeval_misses():
    y = [["O", "E-X", "I-X"]]
    assert len(seqeval_schemes.Tokens(y[0], seqeval_schemes.IOE1).entities) == 1
    assert metrics.span_precision_recall_f1_support(y, y, mode="strict") == (1, 1, 1, 2)


def test_report_equals_seqevals():
    pair = noisy_pair("IOB2", 0)
    expected = seqeval.classification_report(*pair, output_dict=True)
    report = metrics.span_classification_report(*pair, output_dict=True)
    assert list(report) == list(expected)
    for name, row in report.items():
        assert row == pytest.approx(expected[name])


def test_weights_repeat_sentences():
    true, predicted = noisy_pair("IOB2", 0)
    weights = np.arange(40) % 3
    repeated = [
        [part[s] for s in np.repeat(range(40), weights)] for part in (true, predicted)
    ]
    for metric in metrics.span_f1_score, metrics.token_accuracy_score:
        assert metric(true, predicted, sample_weight=weights) == pytest.approx(
            metric(*repeated)
        )


def test_edge_cases():
    assert metrics.span_f1_score([["O"], []], [["O"], []], average="macro") == 0
    assert metrics.span_f1_score([], []) == 0
    assert metrics.span_f1_score([["B-X"], ["I-X"]], [["B-X"], ["B-X"]]) == 1
    assert metrics.span_f1_score([["B-X", None]], [["B-X", "B-Y"]]) == 1
    assert metrics.span_f1_score([list("BES")], [list("SSS")]) == pytest.approx(0.4)
    assert metrics.span_f1_score([[1, 0]], [[1, 0]], label_names=["O", "B-X"]) == 1


@pytest.mark.parametrize(
    ("true", "predicted", "message"),
    [
        ([["NOUN", "VERB"]], [["NOUN", "VERB"]], "parts of speech"),
        ([["B-X"]], [["IN"]], r"y_pred\[0\]\[0\] is 'IN'"),
        ([[0, 1]], [[0, 1]], "label_names"),
        ([["O", "O"]], [["O"]], "has 2 tokens"),
        (["O", "B-X"], ["O", "B-X"], "must be a list"),
    ],
)
def test_refusals(true, predicted, message):
    with pytest.raises((TypeError, ValueError), match=message):
        metrics.span_f1_score(true, predicted)


@pytest.mark.parametrize("n_labels", [255, 256, 257, 1000])
def test_any_number_of_labels_is_told_apart(n_labels):
    labels = [f"B-{k}" for k in range(n_labels)]
    predicted = [*labels[:-1], labels[0]]
    score = metrics.span_f1_score([labels], [predicted])
    assert score == pytest.approx(1 - 1 / n_labels)
