"""The input of ``skseq predict``, a block at a time."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import numpy as np

from .._data import Sentences, split_texts
from .._meta import innermost
from .._utils import read_chunks
from ..io._formats import stream_cells, stream_columns, stream_conllu, stream_records
from ._corpora import check_keys

#: Characters of input in one block.
_BLOCK = 2**21
_OPTIONS = {
    "conll": ["word_column", "columns", "delimiter"],
    "conllu": ["columns"],
    "csv": ["text_column", "delimiter"],
}


def _check_reading(name: str, reading: dict[str, Any]) -> None:
    # The options that name the labels are of no use here, but may come along from training.
    for key in "label_column", "label", "unlabelled":
        reading.pop(key, None)
    check_keys(reading, _OPTIONS.get(name, []), f"an option for {name} input")


def _lines(chunk: str) -> list[str]:
    return chunk.removesuffix("\n").split("\n")


def stream_texts(
    path: str, name: str | None, encoding: str, reading: dict[str, Any]
) -> Iterator[list[str]]:
    """Lists of texts, from a file of this format; by default a text on each line."""
    _check_reading(name or "text", reading)
    if name == "csv":
        columns = {"text": reading.get("text_column")}
        rows = stream_cells(path, columns, reading.get("delimiter"), encoding)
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


def stream_sentences(
    model: Any, path: str, name: str | None, encoding: str, reading: dict[str, Any]
) -> Iterator[Sentences]:
    """A tagger's input, from a file of this format; by default columns or a text on each line."""
    if name == "jsonl":
        return map(split_texts, stream_texts(path, name, encoding, reading))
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
    if not filled or widths.count(widths[0]) <= 0.9 * len(widths):
        return False
    has_blank_lines = 1 < len(filled) < len(rows) <= 1.5 * len(filled)
    return bool(np.median(sizes) < 9) and (has_blank_lines or "\t" in text)
