"""``skseq predict``: a block of input at a time, so that memory stays constant."""

import gc
import sys
from argparse import Namespace
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from itertools import starmap
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from .._data import WORD, Sentences, Strings
from .._meta import as_input_for, innermost
from .._utils import atomic_write
from ..classifiers import BaseClassifier
from ._corpora import reader_options, suffix_format
from ._models import open_model, task_of
from ._streams import stream_sentences, stream_texts


def predict(options: Namespace) -> None:
    """Write the model's answer for each sample of the input."""
    model = open_model(options.model, options.trust)
    task, reading = task_of(model), reader_options(options)
    if options.output and any(
        Path(options.output).exists()
        and name != "-"
        and Path(options.output).samefile(name)
        for name in (options.file, options.model)
    ):
        raise ValueError(f"{options.output} is an input. Write to another file.")
    name = options.format or suffix_format(options.file)
    encoding = reading.pop("encoding", "utf-8")
    blocks: Iterable[Any]
    if task == "tagger":
        blocks = stream_sentences(model, options.file, name, encoding, reading)
    else:
        blocks = stream_texts(options.file, name, encoding, reading)
    gc.freeze()  # or each collection would go through all that was imported
    try:
        with (
            atomic_write(options.output)
            if options.output
            else nullcontext(sys.stdout.buffer) as file
        ):
            for block in blocks:
                file.write(_FORMATTERS[task](model, block))
                file.flush()
    finally:
        gc.unfreeze()


def _tag(model: Any, sentences: Sentences) -> bytes:
    """A line for each token, with its label after a tab, and an empty one after each sentence."""
    rows, n = model.predict(as_input_for(model, sentences)), sentences.n_tokens
    if not isinstance(innermost(model).classes_[0], str):
        rows = [list(map(str, row)) for row in rows]
    strings = Strings.concatenate(
        [Strings.pack(["\t", "\n"]), sentences.column(WORD), Strings.pack(*rows)]
    )
    # Each row indexes `strings`: the word, a tab, the label, and one or two newlines.
    parts = np.empty((n, 5), np.int64)
    parts[:] = 0, 0, 0, 1, -1
    parts[:, 0], parts[:, 2] = 2 + np.arange(n), 2 + n + np.arange(n)
    parts[sentences.offsets[sentences.offsets > 0] - 1, 4] = 1
    return strings.join(parts.reshape(1, -1)).data[:-1].tobytes()


def _classify(model: Any, texts: list[str]) -> bytes:
    """The label, then a tab and its probability if the model gives one."""
    if not hasattr(model, "predict_proba"):
        return "".join(f"{label}\n" for label in model.predict(texts)).encode()
    probabilities = model.predict_proba(texts)
    columns = probabilities.argmax(axis=1)
    # Another model may have a threshold of its own.
    if not isinstance(innermost(model), BaseClassifier):
        columns = np.searchsorted(model.classes_, model.predict(texts))
    labels = model.classes_[columns].tolist()
    pairs = zip(
        labels, probabilities[np.arange(len(texts)), columns].tolist(), strict=True
    )
    return "".join(f"{label}\t{p:.4f}\n" for label, p in pairs).encode()


class _Span(msgspec.Struct, gc=False):
    start: int
    end: int
    label: str
    probability: float


def _extract(model: Any, texts: list[str]) -> bytes:
    """JSON Lines that `read_jsonl` reads."""
    records = [
        {"text": text, "spans": list(starmap(_Span, spans))}
        for text, spans in zip(texts, model.predict(texts), strict=True)
    ]
    return msgspec.json.Encoder().encode_lines(records)


def _segment(model: Any, texts: list[str]) -> bytes:
    return "\n".join([*map(" ".join, model.predict(texts)), ""]).encode()


_FORMATTERS: dict[str, Callable[[Any, Any], bytes]] = {
    "tagger": _tag,
    "classifier": _classify,
    "extractor": _extract,
    "segmenter": _segment,
}
