"""A model's answers to a batch, as named columns."""

from itertools import chain
from typing import Any

import msgspec
import numpy as np

from .._data import Sentences, split_ragged, split_texts
from .._meta import as_input_for, innermost
from ..classifiers import BaseClassifier
from ..io._formats import join_documents


class _Span(msgspec.Struct, gc=False):
    """As `write_jsonl` writes a span, and faster to build than a dict."""

    start: int
    end: int
    label: str
    probability: float
    text: str


def tag(
    model: Any, samples: Any, documents: list[int] | None = None
) -> tuple[Sentences, list[list[str]]]:
    """The samples' tokens, and their tags as text; with `documents`, all in one list."""
    sentences = samples if isinstance(samples, Sentences) else split_texts(samples)
    if documents is None:
        rows = model.predict(as_input_for(model, sentences))
    else:
        X = join_documents(
            split_ragged(sentences.tokens(), sentences.offsets), documents
        )
        tags = np.fromiter(chain.from_iterable(model.predict(X)), object)
        joins = np.flatnonzero(np.diff(documents) == 0)
        rows = [
            np.delete(
                tags, sentences.offsets[joins + 1] + np.arange(len(joins))
            ).tolist()
        ]
    if not isinstance(innermost(model).classes_[0], str):
        rows = [list(map(str, row)) for row in rows]
    return sentences, rows


def answers(model: Any, task: str, samples: Any, top_k: int) -> dict[str, Any]:
    """Each column has a value for each sample."""
    if task == "classifier":
        return _classify(model, samples, top_k)
    if task == "segmenter":
        return {"words": model.predict(samples)}
    if task == "extractor":
        rows = zip(samples, model.predict(samples), strict=True)
        return {
            "spans": [
                [_Span(a, b, label, p, text[a:b]) for a, b, label, p in row]
                for text, row in rows
            ]
        }
    sentences, tags = tag(model, samples)
    return {"tokens": split_ragged(sentences.tokens(), sentences.offsets), "tags": tags}


def _classify(model: Any, texts: list[Any], top_k: int) -> dict[str, Any]:
    """The predicted label, then the most probable others."""
    if not hasattr(model, "predict_proba"):
        return {"prediction": model.predict(texts).tolist()}
    probabilities, rows = model.predict_proba(texts), np.arange(len(texts))
    chosen = probabilities.argmax(axis=1)
    # Another model may have a threshold of its own.
    if not isinstance(innermost(model), BaseClassifier):
        chosen = np.searchsorted(model.classes_, model.predict(texts))
    columns = {}
    for rank in range(min(top_k, len(model.classes_))):
        suffix = f"_{rank + 1}" if rank else ""
        columns[f"prediction{suffix}"] = model.classes_[chosen].tolist()
        columns[f"probability{suffix}"] = probabilities[rows, chosen].tolist()
        probabilities[rows, chosen] = -1
        chosen = probabilities.argmax(axis=1)
    return columns
