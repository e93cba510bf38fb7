"""The default models beside ten lines of scikit-learn or sklearn-crfsuite, on small, skewed and
noisy data.

A cell is a corpus, a size, a skew, a remedy for the skew and a share of wrong labels. Its figures
are the means of three seeds. Scores are macro F1 on test data with the corpus's own classes. A
classifier's peer is the better of a linear SVM and logistic regression in that cell.
"""

import argparse
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from itertools import chain, groupby, product
from typing import Any

import numpy as np
from corpora import CORPORA
from imblearn.over_sampling import RandomOverSampler
from joblib import cpu_count
from peers import CRFSUITE, featurize
from regime_data import Corpus, Regime, draw_sentences, draw_texts
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, log_loss
from sklearn.svm import LinearSVC
from sklearn.utils.class_weight import compute_sample_weight
from sklearn_crfsuite import CRF
from text_peers import svm
from texts import UNTUNED
from threadpoolctl import threadpool_limits
from timing import table

from skseq.classifiers import CNNClassifier
from skseq.metrics import span_f1_score
from skseq.sampling import SequenceSampler
from skseq.spans import convert_scheme
from skseq.taggers import CRFTagger

SIZES = 20, 100, 500, 5000
SENTENCES = {name: CORPORA[name] for name in ("CoNLL-2003", "Resume")}


@cache
def load(corpus: str) -> tuple[Corpus, Corpus]:
    """A pool to draw from, and the test data."""
    read = (UNTUNED | SENTENCES)[corpus]
    return read("train"), read("test")


def _remedied(data: Corpus, regime: Regime, seed: int) -> tuple[Corpus, str | None]:
    """The training data, and the `class_weight`."""
    if regime.remedy == "oversampling":
        data = SequenceSampler(RandomOverSampler(random_state=seed)).fit_resample(*data)
    return data, "balanced" if regime.remedy == "weights" else None


def classify(corpus: str, regime: Regime, seed: int) -> list[float]:
    """Our log loss and the regression's; our score, the regression's and the SVM's.

    The loss weighs each class as training did: by its share there, or evenly with a remedy.
    """
    pool, (X_test, y_test) = load(corpus)
    (X, y), class_weight = _remedied(draw_texts(pool, regime, seed), regime, seed)
    ours = CNNClassifier(class_weight=class_weight, random_state=seed, n_threads=1).fit(
        X, y
    )
    vectorizer = svm()[:-1]
    features, test_features = vectorizer.fit_transform(X), vectorizer.transform(X_test)
    regression, machine = (
        peer.set_params(class_weight=class_weight).fit(features, y)
        for peer in (LogisticRegression(C=10, max_iter=1000), LinearSVC())
    )
    chances = ours.predict_proba(X_test), regression.predict_proba(test_features)
    answers = [ours.classes_[c.argmax(axis=1)] for c in chances]
    weights = compute_sample_weight("balanced", y_test)
    if regime.remedy == "neither":
        weights *= np.unique_counts(y).counts[np.searchsorted(ours.classes_, y_test)]
    return [log_loss(y_test, c, sample_weight=weights) for c in chances] + [
        100 * f1_score(y_test, answer, average="macro")
        for answer in (*answers, machine.predict(test_features))
    ]


def tag(corpus: str, regime: Regime, seed: int) -> list[float]:
    """Our log loss for a token and CRFsuite's, then both scores. CRFsuite has no class weights."""
    pool, (X_test, y_test) = load(corpus)
    y_test = convert_scheme(y_test, "IOB2")
    (X, y), class_weight = _remedied(draw_sentences(pool, regime, seed), regime, seed)
    ours = CRFTagger(class_weight=class_weight, n_threads=1).fit(X, y)
    peer, features = CRF(**CRFSUITE).fit(featurize(X), y), featurize(X_test)
    by_token = (
        [
            dict(zip(ours.classes_, row, strict=True))
            for row in chain(*ours.predict_proba(X_test))
        ],
        chain(*peer.predict_marginals(features)),
    )
    losses = [
        -np.log(
            [
                max(p.get(label, 0), 1e-6)
                for p, label in zip(rows, chain(*y_test), strict=True)
            ]
        ).mean()
        for rows in by_token
    ]
    return losses + [
        100 * span_f1_score(y_test, answer, average="macro")
        for answer in (ours.predict(X_test), peer.predict(features))
    ]


@threadpool_limits.wrap(1)
def measure(corpus: str, regime: Regime) -> list[float]:
    """A cell: our score, the peer's, our log loss and the peer's."""
    run = classify if corpus in UNTUNED else tag
    loss, peer_loss, score, *peers = np.mean(
        [run(corpus, regime, s) for s in range(3)], axis=0
    )
    return [score, max(peers), loss, peer_loss]


def regimes(sizes: list[int], skews: list[str]) -> list[Regime]:
    return [
        Regime(size, skew, remedy, noise)
        for size, skew in product(sizes, skews)
        for remedy in (
            ["neither"] if skew == "even" else ["neither", "weights", "oversampling"]
        )
        for noise in (0, 0.1)
    ]


def _figures(values: Any) -> list[str]:
    return [
        "{:.1f} / {:.1f}".format(*values[:2]),
        "{:.2f} / {:.2f}".format(*values[2:]),
    ]


def report(names: list[str], grid: list[Regime]) -> None:
    """Print each cell, then the means for each size and skew."""
    cells = list(product(grid, names))
    columns, measured = ["F1: skseq / peer", "Log loss"], []

    def by_cell() -> Iterator[list[Any]]:
        with ProcessPoolExecutor(cpu_count()) as pool:
            jobs = [pool.submit(measure, name, regime) for regime, name in cells]
            for (regime, name), job in zip(cells, jobs, strict=True):
                measured.append((regime, job.result()))
                yield [name, *regime, *_figures(job.result())]

    table(["Corpus", *map(str.title, Regime._fields), *columns], by_cell())
    rows = []
    for key, group in groupby(measured, lambda entry: entry[0][:2]):
        values = np.array([result for _, result in group])
        gaps = values[:, 0] - values[:, 1]
        behind = f"{np.sum(gaps < -2)} of {len(gaps)}"
        rows.append(
            [*key, *_figures(values.mean(axis=0)), f"{gaps.min():+.1f}", behind]
        )
    table(["Size", "Skew", *columns, "Worst cell", "Over 2 points behind"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", choices=[*UNTUNED, *SENTENCES])
    parser.add_argument("--sizes", nargs="+", type=int, default=SIZES)
    options = parser.parse_args()
    for kind, skews in (
        (UNTUNED, ["even", "tenth", "three"]),
        (SENTENCES, ["even", "three"]),
    ):
        if chosen := [name for name in options.corpora or kind if name in kind]:
            report(chosen, regimes(options.sizes, skews))
