"""Loading a model, and telling which task it does."""

from pathlib import Path
from typing import Any

from sklearn.base import is_classifier

from .._meta import innermost
from .._utils import StrPath
from ..io import load
from ..text import SpanExtractor, WordSegmenter, reads_line_breaks


def open_model(path: StrPath, trusted: list[str]) -> Any:
    """A saved model, or the estimator of an ONNX export."""
    if Path(path).suffix.lower() == ".onnx":
        from ..export import OnnxPredictor

        return OnnxPredictor(path, trusted=trusted).estimator
    return load(path, trusted=trusted)


def reads_documents(model: Any) -> bool:
    """Whether it is a tagger that was trained on whole documents."""
    return task_of(model) == "tagger" and reads_line_breaks(innermost(model))


def task_of(model: Any) -> str:
    """One of "classifier", "extractor", "segmenter" and "tagger"."""
    last = innermost(model)
    if is_classifier(last):
        return "classifier"
    if isinstance(last, SpanExtractor | WordSegmenter):
        return "extractor" if isinstance(last, SpanExtractor) else "segmenter"
    if not hasattr(last, "predict_spans"):
        raise TypeError(
            f"The model ends in {type(last).__name__}, which neither tags nor classifies."
        )
    return "tagger"
