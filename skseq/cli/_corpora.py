"""Choosing a reader, and reading labelled data."""

import inspect
import reprlib
from argparse import Namespace
from collections import Counter
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

from .. import io
from .._utils import TextFile
from ..io._formats import certain_format, holds_tokens, is_spreadsheet
from ._keys import check_keys

READERS: dict[str, Any] = {
    "conll": io.read_conll,
    "conllu": io.read_conllu,
    "tagged": io.read_tagged,
    "csv": io.read_csv,
    "fasttext": io.read_fasttext,
    "labelled": io.read_labelled_lines,
    "jsonl": io.read_jsonl,
    "brat": io.read_brat,
    "segmented": io.read_segmented,
}
#: Each reader's options.
OPTIONS = {
    name: set(inspect.signature(reader).parameters) - {"path", "return_groups"}
    for name, reader in READERS.items()
}
#: For each task, its usual format and what its data is.
_TASKS = {
    "tagger": ("conll", "tagged tokens"),
    "classifier": ("csv", "labelled texts"),
    "extractor": ("jsonl", "texts with spans"),
    "segmenter": ("segmented", "segmented text"),
}


@dataclass
class Corpus:
    """Labelled data, the task that it is for, and how it was read. A segmenter has no y."""

    X: list[Any]
    y: Any
    task: str
    file: TextFile
    format: str

    def for_task(self, task: str) -> "Corpus":
        """The data as this task needs it. Any tokens can teach a segmenter."""
        if (self.task, task) == ("tagger", "segmenter"):
            return replace(self, y=None, task=task)
        if task != self.task:
            advice = " To use another key, pass label_key=." * (self.format == "jsonl")
            raise ValueError(
                f"This model needs {_TASKS[task][1]}, but {self.file} holds "
                f"{_TASKS[self.task][1]}, in the format {self.format}.{advice}"
            )
        return self

    def summary(self) -> str:
        """What was read, for the user to check."""
        first = self.X[0], *(self.y or [])[:1]
        counts, labels = [f"{len(self.X):,} samples"], self.y or []
        if self.task in ("tagger", "segmenter"):
            counts.append(f"{sum(map(len, self.X)):,} tokens")
            labels = list(chain.from_iterable(labels))
        elif self.task == "extractor":
            labels = [span[2] for spans in labels for span in spans]
            counts.append(f"{len(labels):,} spans")
        if shares := Counter(labels).most_common():
            listed = [f"{label}: {count:,}" for label, count in shares]
            listed[5:-1] = ["..."] if len(listed) > 7 else listed[5:-1]
            counts.append(
                f"{len(shares):,} label{'s' * (len(shares) > 1)} ({', '.join(listed)})"
            )
        short = reprlib.Repr(maxlist=8, maxstring=80).repr
        return "\n  ".join(
            [
                ": ".join(
                    filter(
                        None, [f"Read {self.file} as {self.format}", self.file.layout]
                    )
                ),
                ", ".join(counts),
                f"first: {' -> '.join(map(short, first))}",
            ]
        )


def reader_options(options: Namespace) -> dict[str, Any]:
    """What the command line says about reading."""
    return dict(options.read) | (
        {"encoding": options.encoding} if options.encoding else {}
    )


def holds_tokens_given(
    file: TextFile, options: dict[str, Any], labels: set[str] | None = None
) -> bool:
    """Whether each line is a token, by the reader's options or else by the file."""
    if options.keys() & (OPTIONS["conll"] - OPTIONS["csv"]):
        return True
    if options.keys() & (OPTIONS["csv"] - OPTIONS["conll"]):
        return False
    if (found := holds_tokens(file, labels, options.get("delimiter"))) is None:
        if is_spreadsheet(file.name) and labels is None:
            return False
        raise ValueError(
            f"Each line of {file} may be a token or a text. Pass --format conll for tokens, "
            f"or --format {'csv' if labels is None else 'text or csv'}."
        )
    return found


def read_corpus(
    path: str,
    task: str | None,
    given: str | None,
    options: dict[str, Any],
    documents: bool = False,
) -> Corpus:
    """Read a file in the `given` format, or in its own; a `task` says which is usual.

    `documents` is the default of that option, where the format has it.
    """
    file = TextFile(path, options.get("encoding", "utf-8"))
    name = given or certain_format(file)
    if name is None and task is None:
        task = "tagger" if holds_tokens_given(file, options) else "classifier"
    if name is None or (name, task) == ("csv", "tagger"):
        name = _TASKS[str(task)][0]
    check_keys(options, OPTIONS[name], f"an option for {name} files")
    if documents and "documents" in OPTIONS[name]:
        options = {"documents": True} | options
    data = READERS[name](path if name == "brat" else file, **options)
    if name == "segmented":
        return Corpus(data, None, "segmenter", file, name)
    X, y = data
    if not isinstance(y[0], list):
        return Corpus(X, y, "classifier", file, name)
    return Corpus(X, y, "extractor" if isinstance(X[0], str) else "tagger", file, name)
