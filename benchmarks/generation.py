"""Seq2Seq on dates, LanguageModel on tinyshakespeare, and sentence pairs on SICK."""

import argparse
from collections.abc import Iterator

import numpy as np
from corpora import data_path
from texts import sick
from timing import table, timed

from skseq.classifiers import AttentionClassifier, CNNClassifier, LSTMClassifier
from skseq.datasets import make_dates
from skseq.generation import LanguageModel, Seq2Seq


def dates() -> Iterator[list[str]]:
    """Trained on 4,000, and scored on 2,000 others."""
    X, y = make_dates(6000, random_state=0)
    for options in (
        {"encoder": "cnn"},
        {"encoder": "cnn", "attention": False},
        {"encoder": "lstm"},
        {"encoder": "attention", "decoder": "transformer"},
    ):
        seconds, model = timed(
            Seq2Seq(random_state=0, **options).fit, X[:4000], y[:4000]
        )
        yield [
            str(options),
            f"{100 * model.score(X[4000:], y[4000:]):.2f}",
            f"{seconds:.0f}",
        ]


def shakespeare(encoders: list[str]) -> Iterator[list[str]]:
    """Nats a character on the last tenth."""
    text = data_path("tinyshakespeare/input.txt").read_text()
    cut = int(0.9 * len(text))
    for encoder in encoders:
        seconds, model = timed(
            LanguageModel(encoder=encoder, random_state=0).fit, [text[:cut]]
        )
        yield [encoder, f"{-model.score([text[cut:]]):.3f}", f"{seconds:.1f}"]


def entailment() -> Iterator[list[str]]:
    """Test accuracy, as the mean of three seeds."""
    train, test = sick("train"), sick("test")
    for kind in CNNClassifier, LSTMClassifier, AttentionClassifier:
        runs = [
            timed(kind(pairs=True, random_state=seed).fit, *train) for seed in range(3)
        ]
        seconds, score = np.mean([(s, model.score(*test)) for s, model in runs], axis=0)
        yield [kind.__name__, f"{100 * score:.1f}", f"{seconds:.0f}"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="*", default=["dates", "shakespeare", "sick"])
    parser.add_argument("--encoders", nargs="+", default=["ngram", "lstm"])
    options = parser.parse_args()
    runs = {
        "dates": dates(),
        "shakespeare": shakespeare(options.encoders),
        "sick": entailment(),
    }
    for name in options.runs:
        table([name, "Score", "Seconds to fit"], runs[name])
