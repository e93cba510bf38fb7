"""Each neural estimator and its plain torch twin, with the same sizes and batch, for one epoch."""

from typing import Any

import plain_torch as plain
import torch
from timing import fastest

from skseq import classifiers, taggers

#: With more epochs, some of a classifier's texts would sit out the first ones, to calibrate.
_SHARED = {"batch_size": plain.BATCH, "max_epochs": 1}
NAMES = {
    "taggers": ["BiLSTMCRFTagger", "CNNTagger", "AttentionTagger", "BertCRFTagger"],
    "classifiers": [
        "CNNClassifier",
        "LSTMClassifier",
        "AttentionClassifier",
        "BertClassifier",
    ],
}


def _bert_width(inputs: Any) -> int:
    return inputs.bert.config.hidden_size


def tagger_twins(
    name: str, X: list[Any], y: list[Any], bert: str = ""
) -> tuple[Any, Any]:
    """Ours, then the plain one."""
    kind, shared = getattr(taggers, name), _SHARED | {"dense_size": 100}
    if name == "BertCRFTagger":
        inputs = plain.Pieces(bert, by_word=True)
        peer = plain.PlainTagger(inputs, None, _bert_width(inputs), y)
        return kind(model_name=bert, **shared), peer
    hidden, width, encoder = {
        "BiLSTMCRFTagger": (100, 200, plain.BiLSTM(200, 100)),
        "CNNTagger": (128, 128, plain.Dilated(200, 128)),
        "AttentionTagger": (128, 128, plain.Attention(200, 128, 2)),
    }[name]
    peer = plain.PlainTagger(plain.Words(X, 100, spelled=True), encoder, width, y)
    return kind(hidden_size=hidden, linear_weight=0, **shared), peer


def classifier_twins(
    name: str, X: list[str], y: list[str], bert: str = ""
) -> tuple[Any, Any]:
    """Ours, then the plain one."""
    kind, shared = getattr(classifiers, name), _SHARED | {"linear_weight": 0}
    if name == "BertClassifier":
        inputs = plain.Pieces(bert, by_word=False)
        peer = plain.PlainClassifier(inputs, None, _bert_width(inputs), y)
        return kind(model_name=bert, **shared), peer
    sizes, width, encoder = {
        "CNNClassifier": ({"kernel_sizes": (3, 4, 5)}, 300, plain.Kim(300)),
        "LSTMClassifier": ({}, 256, plain.BiLSTM(300, 128)),
        "AttentionClassifier": ({}, 128, plain.Attention(300, 128, 1)),
    }[name]
    words = plain.Words(list(map(str.split, X)), 300, spelled=False)
    peer = plain.PlainClassifier(words, encoder, width, y)
    return kind(embedding_dim=300, affix_dim=0, **sizes, **shared), peer


def race(
    twins: tuple[Any, Any], train: Any, test: list[Any], device: str, rounds: int
) -> list[str]:
    """For training and then prediction: both samples a second, and their ratio."""
    ours, peer = twins[0].set_params(device=device), twins[1].to(device)
    cells = []
    for method, data in ("fit", train), ("predict", [test]):

        def run(model: Any, method: str = method, data: Any = data) -> None:
            getattr(model, method)(*data)
            if device != "cpu":
                torch.cuda.synchronize()

        slow, fast = fastest(lambda: run(peer), lambda: run(ours), rounds=rounds)
        cells += [
            f"{len(data[0]) / slow:,.0f} / {len(data[0]) / fast:,.0f}",
            f"{slow / fast:.1f}x",
        ]
    return cells


HEADER = [
    "Estimator",
    "Training, samples/s: plain / skseq",
    "Speed",
    "Prediction",
    "Speed",
]
