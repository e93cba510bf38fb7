"""The encoders side by side: accuracy, word order, reach, and speed by length.

All run without their linear path, and all but the long texts with one seed.
The first two tables use dev data.
"""

import argparse
from typing import Any

import numpy as np
from corpora import conll2003
from joblib import Parallel, delayed
from texts import ag_news, take, trec
from timing import table, timed

from skseq import classifiers, taggers

_KINDS = {
    "cnn": (taggers.CNNTagger, classifiers.CNNClassifier),
    "rnn": (taggers.BiLSTMCRFTagger, classifiers.LSTMClassifier),
    "attention": (taggers.AttentionTagger, classifiers.AttentionClassifier),
}
ENCODERS: dict[str, tuple[str, dict[str, Any]]] = {
    "CNN": ("cnn", {}),
    "CNN, learned positions": ("cnn", {"positions": "learned"}),
    "LSTM": ("rnn", {}),
    "SRU": ("rnn", {"cell": "sru"}),
    "LSTM, slices of 32": ("rnn", {"slice_size": 32}),
    "attention": ("attention", {}),
    "attention, sinusoidal positions": ("attention", {"positions": "sinusoidal"}),
    "attention, slices of 32": ("attention", {"slice_size": 32}),
    "Transformer, BiLSTM mixer": ("attention", {"mixer": "rnn"}),
    "Transformer, convolution mixer": ("attention", {"mixer": "conv"}),
}
DISTANCES, LENGTHS = [4, 16, 64], [20, 200, 2000]
Data = tuple[list[Any], list[Any]]


def build(name: str, is_classifier: bool, **options: Any) -> Any:
    kind, own = ENCODERS[name]
    return _KINDS[kind][is_classifier](
        linear_weight=0, random_state=0, **own, **options
    )


def accuracy(name: str) -> list[str]:
    """Entities from 2,000 sentences; questions, as they are and with their words shuffled."""
    tagger = build(name, False, max_epochs=10).fit(
        *(p[:2000] for p in conll2003("train"))
    )
    rng, data = np.random.default_rng(0), trec("train", fine=False)
    (X, y), train = (
        take(data, rows) for rows in np.split(rng.permutation(len(data[0])), [1000])
    )
    model = build(name, True).fit(*train)
    shuffled = [" ".join(rng.permutation(t.split())) for t in X]
    scores = (
        tagger.score(*conll2003("dev")),
        model.score(X, y),
        model.score(shuffled, y),
    )
    return [name, *(f"{100 * score:.1f}" for score in scores)]


def agreement(n: int, distance: int, seed: int) -> Data:
    """A verb takes its subject's number, across other nouns and adverbs. Only it is labelled."""
    rng, X, y = np.random.default_rng(seed), [], []
    for number in rng.integers(2, size=n).tolist():
        words = rng.choice(
            ["cat", "cats", "often", "near", "the"], distance + 4
        ).tolist()
        at = int(rng.integers(4))
        words[at], words[at + distance] = ["he", "they"][number], "be"
        X.append(words)
        y.append([["is", "are"][number] if word == "be" else None for word in words])
    return X, y


def reach(name: str) -> list[str]:
    scores = (
        build(name, False, max_epochs=8, char_encoder=None, word_dropout=0)
        .fit(*agreement(400, distance, 0))
        .score(*agreement(400, distance, 1))
        for distance in DISTANCES
    )
    return [name, *(f"{100 * score:.0f}" for score in scores)]


def news(n: int, length: int, half: int) -> Data:
    """Items of half of AG News, run together. A third are on the text's topic, the rest on any."""
    items = [(topic, text.split()) for text, topic in zip(*ag_news(), strict=True)][
        half::2
    ]
    rng, X, y = np.random.default_rng(half), [], []
    by_topic = {topic: [words for t, words in items if t == topic] for topic in "1234"}
    for topic in rng.choice(list(by_topic), n).tolist():
        text: list[str] = []
        while len(text) < length:
            own = by_topic[
                topic if rng.random() < 1 / 3 else rng.choice(list(by_topic))
            ]
            text += own[rng.integers(len(own))]
        X.append(text[:length])
        y.append(topic)
    return X, y


def speed(name: str) -> list[str]:
    """Thousands of tokens a second, over one epoch of 100,000."""
    model = build(name, True, max_epochs=1)
    data = [news(100_000 // n, n, 0) for n in LENGTHS]
    model.fit(*news(4, 50, 0))
    return [
        name,
        *(f"{100 / min(timed(model.fit, *d)[0] for _ in range(2)):.0f}" for d in data),
    ]


def long_texts(name: str) -> list[str]:
    """The answer is a matter of shares, so the pooling is the mean. Seeds differ widely."""
    model = build(name, True, max_epochs=4, pooling="mean")
    train, test = news(300, 2000, 0), news(300, 2000, 1)
    scores = [
        100 * model.set_params(random_state=seed).fit(*train).score(*test)
        for seed in range(3)
    ]
    return [name, f"{min(scores):.1f} to {max(scores):.1f}"]


if __name__ == "__main__":
    for_long = ["LSTM", "SRU", "LSTM, slices of 32", "attention, slices of 32"]
    runs = {
        "accuracy": (accuracy, ENCODERS, ["CoNLL-2003", "TREC-6", "Shuffled"]),
        "reach": (reach, ENCODERS, DISTANCES),
        "long": (long_texts, for_long, ["Accuracy"]),
        "speed": (speed, ENCODERS, LENGTHS),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="*", default=list(runs))
    for run in parser.parse_args().runs:
        function, names, columns = runs[run]
        jobs = Parallel(1 if run == "speed" else -1, return_as="generator")
        table([run, *map(str, columns)], jobs(map(delayed(function), names)))
