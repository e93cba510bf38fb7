"""Extraction from documents: forms, nested names, and a document's other sentences.

``python benchmarks/extraction.py [dev]``; by default on the test splits.
"""

import re
import shutil
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Iterator
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any

from corpora import data_path
from timing import fastest, table

from skseq.datasets import make_forms
from skseq.io import read_brat, read_conll
from skseq.metrics import span_f1_score, span_recall_score
from skseq.spans import tags_to_spans
from skseq.taggers import CRFTagger
from skseq.text import SpanExtractor

Data = tuple[list[Any], list[Any]]


def litbank(folder: Path, split: str) -> Data:
    if not (folder / split).exists():
        shutil.unpack_archive(data_path("litbank/brat.tar"), folder, filter="data")
    return read_brat(folder / split)


def by_line(texts: list[str], spans: list[Any]) -> Data:
    lines = [
        (
            line[0],
            [
                (a - line.start(), b - line.start(), label)
                for a, b, label in row
                if line.start() <= a < b <= line.end()
            ],
        )
        for text, row in zip(texts, spans, strict=True)
        for line in re.finditer(".+", text)
    ]
    return [text for text, _ in lines], [row for _, row in lines]


def inner(row: list[Any]) -> list[Any]:
    return [
        s for s in row if any(o != s and o[0] <= s[0] and s[1] <= o[1] for o in row)
    ]


def as_texts(X: list[Any], y: list[Any]) -> Data:
    def spans(words: list[str], tags: list[str]) -> list[Any]:
        starts = list(accumulate((len(word) + 1 for word in words), initial=0))
        return [
            (starts[a], starts[b] - 1, label) for a, b, label in tags_to_spans(tags)
        ]

    return list(map(" ".join, X)), list(map(spans, X, y))


def conll(split: str, documents: bool) -> Any:
    name = {"train": "train", "dev": "testa", "test": "testb"}[split]
    return read_conll(data_path(f"conll2003/eng.{name}"), documents=documents)


def accuracy(folder: Path, split: str) -> Iterator[list[str]]:
    books = litbank(folder, "train"), litbank(folder, split)
    sentences, documents = (
        [conll(s, d) for s in ("train", split)] for d in (False, True)
    )
    cases: dict[str, Any] = {
        "synthetic forms, 100": (
            make_forms(100, random_state=0),
            make_forms(500, random_state=1),
        ),
        "LitBank, a line to a text": [by_line(*data) for data in books],
        "LitBank, a book to a text": books,
        "CoNLL-2003, sentences of tokens": sentences,
        "CoNLL-2003, documents of tokens": documents,
        "CoNLL-2003, sentences as texts": [as_texts(*data) for data in sentences],
        "CoNLL-2003, documents as texts": [as_texts(*data) for data in documents],
    }
    for name, (train, (X, y)) in cases.items():
        model = SpanExtractor() if isinstance(X[0], str) else CRFTagger()
        (seconds,) = fastest(partial(model.fit, *train), rounds=2)
        predicted, recall = model.predict(X), ""
        if "LitBank" in name:
            recall = f"{100 * span_recall_score(list(map(inner, y)), predicted):.1f}"
        yield [
            name,
            f"{100 * span_f1_score(y, predicted):.2f}",
            recall,
            f"{seconds:.1f}",
        ]
        if name == "CoNLL-2003, sentences of tokens":
            score = SpanExtractor.from_tagger(model).score(*as_texts(X, y))
            yield ["that tagger on texts, by from_tagger", f"{100 * score:.2f}", "", ""]


def scale(folder: Path) -> Iterator[list[str]]:
    """One document, with nested spans and a rule."""
    texts, spans = litbank(folder, "train")
    origins = list(accumulate((len(text) for text in texts * 2), initial=0))
    every = [
        (a + o, b + o, label)
        for o, row in zip(origins, spans * 2, strict=False)
        for a, b, label in row
    ]
    for size in 10**5, 10**6:
        X, y = (
            ["".join(texts * 2)[:size]],
            [[span for span in every if span[1] <= size]],
        )
        model = SpanExtractor(rules={"YEAR": [re.compile(r"\b1\d{3}\b")]})
        start = time.perf_counter()
        model.fit(X, y)
        fit, (predict,) = (
            time.perf_counter() - start,
            fastest(partial(model.predict, X), rounds=2),
        )
        tracemalloc.start()
        model.predict(X)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        n = 1 + len(model.inner_taggers_)
        yield [
            f"{size:,}",
            str(n),
            f"{fit / n:.2f}",
            f"{predict / n:.2f}",
            f"{peak / 1e6:.0f}",
        ]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        table(
            ["Data", "F1", "Recall of inner spans", "Fit, s"],
            accuracy(Path(name), (sys.argv[1:] or ["test"])[0]),
        )
        table(
            [
                "Characters",
                "Layers",
                "Fit, s a layer",
                "Predict, s a layer",
                "Peak, MB",
            ],
            scale(Path(name)),
        )
