"""Test accuracy and calibration of the classifiers, with default parameters."""

import argparse
from typing import Any

import numpy as np
from text_peers import svm
from texts import TEXTS, UNTUNED
from timing import table

from skseq.classifiers import (
    AttentionClassifier,
    BertClassifier,
    CNNClassifier,
    LSTMClassifier,
    RetrievalClassifier,
)

CORPORA = TEXTS | UNTUNED
#: For each run: the classifier, and its corpora.
RUNS: dict[str, tuple[Any, list[str]]] = {
    "svm": (svm(), list(CORPORA)),
    "retrieval": (RetrievalClassifier(), list(TEXTS)),
    "cnn": (CNNClassifier(), list(CORPORA)),
    "lstm": (LSTMClassifier(), list(TEXTS)),
    "attention": (AttentionClassifier(), list(TEXTS)),
    "cnn-vectors": (CNNClassifier(), ["TREC-6", "SST-2"]),
    "bert": (
        BertClassifier(model_name="sentence-transformers/all-MiniLM-L6-v2"),
        ["Banking77"],
    ),
}


def calibration_error(model: Any, X: list[str], y: list[str]) -> float:
    """The gap between confidence and accuracy, averaged over ten bins of equal width."""
    confidence, hits = model.predict_proba(X).max(axis=1), model.predict(X) == y
    gaps = np.bincount(np.minimum(confidence * 10, 9).astype(int), hits - confidence)
    return np.abs(gaps).sum() / len(X)


def measure(model: Any, corpus: str, seed: int) -> list[float]:
    """The accuracy, the calibration error, and the accuracy of the network alone."""
    is_neural, test = hasattr(model, "random_state"), CORPORA[corpus]("test")
    model.set_params(**{"random_state": seed} if is_neural else {}).fit(
        *CORPORA[corpus]("train")
    )
    figures = [100 * model.score(*test), np.nan, np.nan]
    if hasattr(model, "predict_proba"):
        figures[1] = calibration_error(model, *test)
    if is_neural:
        model.linear_ = None  # the network trains the same without it
        figures[2] = 100 * model.score(*test)
    return figures


def run(name: str, corpus: str, n_seeds: int) -> list[str]:
    model = RUNS[name][0]
    seeds = range(n_seeds if hasattr(model, "random_state") else 1)
    accuracy, error, alone = np.mean(
        [measure(model, corpus, seed) for seed in seeds], axis=0
    )
    return [name, corpus, f"{accuracy:.2f}", f"{error:.3f}", f"{alone:.2f}"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="*", default=list(RUNS), help=", ".join(RUNS))
    parser.add_argument("--vectors", help="a file of English word vectors")
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    if "cnn-vectors" in options.runs and options.vectors is None:
        parser.error("cnn-vectors needs --vectors")
    RUNS["cnn-vectors"][0].set_params(embeddings=options.vectors)
    rows = (
        run(name, corpus, options.seeds)
        for name in options.runs
        for corpus in RUNS[name][1]
    )
    table(["Run", "Corpus", "Accuracy", "Calibration error", "Network alone"], rows)
