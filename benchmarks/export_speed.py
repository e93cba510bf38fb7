"""ONNX exports beside the models themselves, from strings.

With arguments, it runs only the rows whose model or corpus is among them.
"""

import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from corpora import conll2003
from texts import TEXTS, UNTUNED
from timing import fastest, table, timed

from skseq import classifiers, taggers
from skseq.export import OnnxPredictor, to_onnx

#: Neither side's speed depends on how well the network is trained.
QUICK = {"max_epochs": 1, "device": "cpu", "random_state": 0}
BERT = {"model_name": "sentence-transformers/all-MiniLM-L6-v2", "n_fine_tune_layers": 0}
CORPORA: dict[str, Callable[[str], Any]] = TEXTS | UNTUNED | {"CoNLL-2003": conll2003}


def cases() -> Iterator[tuple[Any, str, int | None, int | None]]:
    """A model, its corpus, and the most samples to train on and to predict."""
    for corpus in "TREC-6", "SST-2", "Banking77", "THUCNews", "AG News":
        yield classifiers.CNNClassifier(**QUICK), corpus, None, None
    for kind in classifiers.LSTMClassifier, classifiers.AttentionClassifier:
        yield kind(**QUICK), "SST-2", 1000, None
    yield classifiers.BertClassifier(**QUICK, **BERT), "SST-2", 50, 200
    for kind in taggers.BiLSTMCRFTagger, taggers.CNNTagger, taggers.AttentionTagger:
        yield kind(**QUICK), "CoNLL-2003", 500, 2000
    yield taggers.BertCRFTagger(**QUICK, **BERT), "CoNLL-2003", 50, 200


def row(model: Any, corpus: str, n_train: int | None, n_test: int | None) -> list[str]:
    model.fit(*(part[:n_train] for part in CORPORA[corpus]("train")))
    X = CORPORA[corpus]("test")[0][:n_test]
    with tempfile.TemporaryDirectory() as folder:
        seconds, _ = timed(to_onnx, model, f"{folder}/model.onnx")
        both = model, OnnxPredictor(f"{folder}/model.onnx")
    expected, found = (np.vstack(m.predict_proba(X)) for m in both)
    batch = fastest(*(partial(m.predict, X) for m in both), rounds=3)
    few = X[: len(X) // 10]
    alone = fastest(
        *(lambda m=m: [m.predict([x]) for x in few] for m in both), rounds=3
    )
    return [
        type(model).__name__,
        corpus,
        f"{seconds:.1f}",
        f"{len(X) / batch[1]:,.0f}",
        f"{batch[0] / batch[1]:.2f}x",
        f"{len(few) / alone[1]:,.0f}",
        f"{alone[0] / alone[1]:.2f}x",
        f"{np.abs(found - expected).max():.0e}",
    ]


if __name__ == "__main__":
    names = set(sys.argv[1:])
    header = ["Model", "Corpus", "Seconds to export", "Samples/s", "Against the model"]
    table(
        [
            *header,
            "Calls/s, one sample each",
            "Against the model",
            "Largest difference",
        ],
        (
            row(model, corpus, *sizes)
            for model, corpus, *sizes in cases()
            if not names or names & {type(model).__name__, corpus}
        ),
    )
