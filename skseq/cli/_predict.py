"""``skseq predict``: a block of input at a time, so that memory stays constant."""

import gc
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from itertools import chain, starmap
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from .._data import (
    WORD,
    Sentences,
    Strings,
    atomic_write,
    read_chunks,
    split_texts,
)
from .._formats import stream_cells, stream_columns, stream_conllu, stream_records
from .._unwrap import given_to, innermost
from ._corpora import check_keys, reader_options, suffix_format
from ._models import open_model, task_of

#: Characters of input in one block.
_BLOCK = 2**21
_OPTIONS = {
    "conll": ["word_column", "columns", "delimiter"],
    "conllu": ["columns"],
    "csv": ["text_column", "delimiter"],
}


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
    name, encoding = (
        options.format or suffix_format(options.file),
        reading.pop("encoding", "utf-8"),
    )
    if task == "tagger":
        blocks = (
            _tag(model, block)
            for block in _sentences(model, options.file, name, encoding, reading)
        )
    else:
        write = {"classifier": _classify, "extractor": _extract, "segmenter": _segment}[
            task
        ]
        blocks = (
            write(model, block)
            for block in _texts(options.file, name, encoding, reading)
        )
    gc.freeze()  # or each collection would go through all that was imported
    try:
        with (
            atomic_write(options.output)
            if options.output
            else nullcontext(sys.stdout.buffer) as file
        ):
            for block in blocks:
                file.write(block)
                file.flush()
    finally:
        gc.unfreeze()


def _check_reading(name: str, reading: dict[str, Any]) -> None:
    # The options that name the labels are of no use here, but may come along from training.
    for key in "label_column", "label", "unlabelled":
        reading.pop(key, None)
    check_keys(reading, _OPTIONS.get(name, []), f"an option for {name} input")


def _lines(chunk: str) -> list[str]:
    return chunk.removesuffix("\n").split("\n")


def _texts(
    path: str, name: str | None, encoding: str, reading: dict[str, Any]
) -> Iterator[list[str]]:
    _check_reading(name or "text", reading)
    if name == "csv":
        rows = stream_cells(
            path,
            {"text": reading.get("text_column")},
            reading.get("delimiter"),
            encoding,
        )
        return _batches(text for _, (text,) in rows)
    if name == "jsonl":
        return _batches(text for _, text, _ in stream_records(path, encoding))
    if name in ("conll", "conllu"):
        raise ValueError(
            f"This model reads whole texts, but {path} is {name}. Give a text on each line."
        )
    return map(_lines, read_chunks(path, encoding, _BLOCK))


def _batches(texts: Iterable[str]) -> Iterator[list[str]]:
    batch, size = [], 0
    for text in texts:
        batch.append(text)
        if (size := size + len(text) + 16) > _BLOCK:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _sentences(
    model: Any, path: str, name: str | None, encoding: str, reading: dict[str, Any]
) -> Iterator[Sentences]:
    if name == "jsonl":
        return map(split_texts, _texts(path, name, encoding, reading))
    if name == "conllu":
        _check_reading(name, reading)
        return stream_conllu(read_chunks(path, encoding, _BLOCK), path, **reading)
    chunks = read_chunks(path, encoding, _BLOCK)
    first = next(chunks, "")
    chunks = chain([first] if first else [], chunks)
    labels = set(map(str, innermost(model).classes_))
    if name is None and not reading and not _are_columns(first[:20_000], labels):
        name = "text"
    if name in ("text", "segmented"):
        _check_reading(name, reading)
        return (
            split_texts(_lines(chunk), None if name == "text" else str.split)
            for chunk in chunks
        )
    _check_reading("conll", reading)
    return stream_columns(chunks, path, **reading)


def _are_columns(text: str, labels: set[str]) -> bool:
    """Whether there is a token on each line, as opposed to a sentence."""
    lines = text.lstrip().removesuffix("\n").split("\n")
    rows = [line.split() for line in lines if not line.startswith(("#", "-DOCSTART-"))]
    filled = [row for row in rows if row]
    if 2 * sum(len(row) > 1 and row[-1] in labels for row in filled) > len(filled):
        return True
    widths, sizes = [len(row) for row in filled], [len(row[0]) for row in filled]
    alike = (
        bool(filled)
        and widths.count(widths[0]) > 0.9 * len(widths)
        and np.median(sizes) < 9
    )
    return bool(
        alike
        and (
            (len(filled) > 1 and len(filled) < len(rows) <= 1.5 * len(filled))
            or "\t" in text
        )
    )


def _tag(model: Any, sentences: Sentences) -> bytes:
    """A line for each token, with its label after a tab, and an empty one after each sentence."""
    rows, n = model.predict(given_to(model, sentences)), sentences.n_tokens
    if not isinstance(innermost(model).classes_[0], str):
        rows = [list(map(str, row)) for row in rows]
    strings = Strings.concatenate(
        [Strings.pack(["\t", "\n"]), sentences.column(WORD), Strings.pack(*rows)]
    )
    pieces = np.empty((n, 5), np.int64)
    pieces[:] = 0, 0, 0, 1, -1
    pieces[:, 0], pieces[:, 2] = 2 + np.arange(n), 2 + n + np.arange(n)
    pieces[sentences.offsets[sentences.offsets > 0] - 1, 4] = 1
    return strings.join(pieces.reshape(1, -1)).data[:-1].tobytes()


def _classify(model: Any, texts: list[str]) -> bytes:
    """The label, then a tab and its probability if the model gives one."""
    if not hasattr(model, "predict_proba"):
        return "".join(f"{label}\n" for label in model.predict(texts)).encode()
    chances = model.predict_proba(texts)
    pairs = zip(
        model.classes_[chances.argmax(axis=1)].tolist(),
        chances.max(axis=1).tolist(),
        strict=True,
    )
    return "".join(f"{label}\t{chance:.4f}\n" for label, chance in pairs).encode()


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
