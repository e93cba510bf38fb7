"""From strings: WordSegmenter beside jieba, and what offsets and the command line cost."""

import gc
import logging
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

import jieba
import rjieba
from corpora import conll2003, gsdsimp_ner
from timing import fastest, table

import skseq
from skseq.metrics import span_f1_score
from skseq.spans import tags_to_spans
from skseq.text import SpanExtractor, WordSegmenter

SIZE = 50_000_000


def _places(words: list[str]) -> list[tuple[int, int, str]]:
    return [(a, b, "word") for a, b in pairwise(accumulate(map(len, words), initial=0))]


def segmenters() -> Iterator[list[str]]:
    jieba.setLogLevel(logging.ERROR)
    train, test = gsdsimp_ner("train")[0], gsdsimp_ner("test")[0]
    texts = list(map("".join, test))
    calls = {
        "WordSegmenter": WordSegmenter().fit(train).predict,
        "jieba": lambda texts: list(map(jieba.lcut, texts)),
        "rjieba": lambda texts: list(map(rjieba.cut, texts)),
    }
    times = fastest(*(partial(call, texts) for call in calls.values()), rounds=10)
    for (name, call), seconds in zip(calls.items(), times, strict=True):
        f1 = span_f1_score(list(map(_places, test)), list(map(_places, call(texts))))
        rate = sum(map(len, texts)) / seconds / 1e6
        yield [name, f"{100 * f1:.2f}", f"{rate:.2f}", f"{times[1] / seconds:.1f}x"]


def _spans(words: list[str], tags: list[str]) -> list[tuple[int, int, str]]:
    starts = list(accumulate((len(word) + 1 for word in words), initial=0))
    return [(starts[a], starts[b] - 1, kind) for a, b, kind in tags_to_spans(tags)]


def _command(model: Any, text: str, name: Path) -> Any:
    skseq.save(model, name.with_suffix(".skseq"))
    name.write_text(text, "utf-8")
    line = [sys.executable, "-m", "skseq", "predict", name.with_suffix(".skseq"), name]
    return partial(subprocess.run, line, stdout=subprocess.DEVNULL, check=True)


def overheads(folder: Path) -> Iterator[list[str]]:
    """CoNLL-2003's sentences, repeated to 50 MB. The command's times include its start."""
    X, y = conll2003("train")
    texts = list(map(" ".join, X))
    extractor = SpanExtractor().fit(texts, list(map(_spans, X, y)))
    texts += map(" ".join, conll2003("dev")[0] + conll2003("test")[0])
    texts *= -(-SIZE // sum(len(text) + 1 for text in texts))
    # The tokens that the extractor makes of these texts, which are all ASCII.
    tokens = [re.findall(r"[A-Za-z0-9]+|\S", text) for text in texts]
    tagger, lines = extractor.tagger_, "\n".join(texts)
    calls = {
        "CRFTagger.predict, from tokens": partial(tagger.predict, tokens),
        "SpanExtractor.predict": partial(extractor.predict, texts),
        "skseq predict, texts to spans": _command(
            extractor, lines, folder / "spans.txt"
        ),
        "skseq predict, texts to tags": _command(tagger, lines, folder / "tags.txt"),
        "skseq predict, a token a line": _command(
            tagger, "\n\n".join(map("\n".join, tokens)), folder / "a.conll"
        ),
    }
    gc.freeze()  # the token lists would slow each collection
    times = fastest(*calls.values(), rounds=2)
    for name, seconds in zip(calls, times, strict=True):
        yield [
            name,
            f"{sum(map(len, tokens)) / seconds / 1e6:.2f}",
            f"{times[0] / seconds:.2f}",
        ]


if __name__ == "__main__":
    table(
        ["Segmenter", "Word F1", "Million characters/s", "Against jieba"], segmenters()
    )
    with tempfile.TemporaryDirectory() as folder:
        table(
            ["Call", "Million tokens/s", "Share of the tagger's"],
            overheads(Path(folder)),
        )
