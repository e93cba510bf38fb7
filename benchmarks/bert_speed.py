"""Prediction with pretrained encoders beside onnxruntime, from strings."""

import argparse
import time
from collections.abc import Iterator
from copy import copy
from functools import partial
from typing import Any

from bert_peers import OnnxEncoder
from corpora import conll2003, resume
from texts import banking77, thucnews
from timing import fastest, table

from skseq.classifiers import BertClassifier
from skseq.taggers import BertCRFTagger

#: For each encoder: its name, its corpora, and the pieces in one timed call.
ENCODERS = {
    "MiniLM": ("sentence-transformers/all-MiniLM-L6-v2", banking77, conll2003, 10_000),
    "DistilBERT": ("distilbert/distilbert-base-cased", banking77, conll2003, 3000),
    "BERT, Chinese": ("google-bert/bert-base-chinese", thucnews, resume, 2000),
}
#: The most pieces in a long input, so that it is one window for both.
_LONG = 256


def inputs(X: list[Any], tokenizer: Any, n_pieces: int, long: bool) -> list[Any]:
    """Samples from all over the corpus. A long one joins as many as fit."""
    X, chosen, sizes = [x for start in range(7) for x in X[start::7]], [], []
    for x in X:
        size = len(tokenizer.encode(x, is_pretokenized=not isinstance(x, str)))
        if long and chosen and sizes[-1] + size <= _LONG:
            chosen[-1] = chosen[-1] + (f" {x}" if isinstance(x, str) else x)
            sizes[-1] += size - 2
        elif sum(sizes) >= n_pieces:
            break
        elif size <= _LONG:
            chosen.append(x)
            sizes.append(size)
    return chosen


def rows(encoder: str, rounds: int) -> Iterator[list[str]]:
    name, texts, sentences, n_pieces = ENCODERS[encoder]
    for kind, corpus in (BertClassifier, texts), (BertCRFTagger, sentences):
        X, y = (part[:: len(part) // 80] for part in corpus("train"))
        exact = kind(model_name=name, n_fine_tune_layers=0, max_epochs=1, device="cpu")
        exact.fit(X, y)
        peers = OnnxEncoder(exact, int8=False), OnnxEncoder(exact, int8=True)
        models = peers[0], exact, peers[1], copy(exact).set_params(precision="int8")
        sample = partial(inputs, corpus("test")[0], peers[0].tokenizer)
        cases = {
            "short": [sample(n_pieces, long=False)],
            "long": [sample(n_pieces, long=True)],
            "one a call": [[x] for x in sample(n_pieces // 8, long=False)],
        }

        def run(model: Any, calls: list[Any]) -> None:
            for X in calls:
                model.predict(X)

        for model in models:
            model.predict(X[:1])
        for case, calls in cases.items():
            times = fastest(*(partial(run, m, calls) for m in models), rounds=rounds)
            cells, n = [], sum(map(len, calls))
            for slow, fast in times[:2], times[2:]:
                cells += [f"{n / slow:,.1f} / {n / fast:,.1f}", f"{slow / fast:.2f}x"]
            yield [encoder, kind.__name__, case, *cells]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("encoders", nargs="*", default=[*ENCODERS])
    parser.add_argument("--rounds", type=int, default=4)
    arguments = parser.parse_args()
    table(
        ["Encoder", "Estimator", "Input", "Samples/s: onnxruntime / skseq", "Speed"]
        + ["In int8", "Speed"],
        (row for name in arguments.encoders for row in rows(name, arguments.rounds)),
    )
