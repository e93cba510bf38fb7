"""Choosing a reader, and reading labelled data."""

import difflib
import inspect
from argparse import Namespace
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

from .. import io

READERS: dict[str, Any] = {
    "conll": io.read_conll,
    "conllu": io.read_conllu,
    "csv": io.read_csv,
    "jsonl": io.read_jsonl,
    "segmented": io.read_segmented,
}
#: The formats of each task's labelled data, the usual one first.
FORMATS = {
    "tagger": ["conll", "conllu"],
    "classifier": ["csv"],
    "extractor": ["jsonl"],
    "segmenter": ["segmented"],
}
_SUFFIXES = {".csv": "csv", ".tsv": "csv", ".conll": "conll", ".conllu": "conllu"}
_SUFFIXES |= dict.fromkeys([".jsonl", ".ndjson", ".json"], "jsonl")


def check_keys(keys: Iterable[str], known: Collection[str], what: str) -> None:
    """Refuse an unknown key, naming the nearest right one."""
    for key in keys:
        if key not in known:
            folded = {name.lower(): name for name in known}
            nearest = difflib.get_close_matches(key.lower(), folded, 1, 0.5)
            advice = (
                f"Did you mean {folded[nearest[0]]!r}?"
                if nearest
                else f"Choose from {sorted(known)[:30]}."
            )
            raise ValueError(f"{key!r} is not {what}. {advice}")


def suffix_format(path: str) -> str | None:
    """The format that a file's name implies."""
    return _SUFFIXES.get(Path(path).suffix.lower())


def reader_options(options: Namespace) -> dict[str, Any]:
    """What the command line says about reading."""
    return dict(options.read) | (
        {"encoding": options.encoding} if options.encoding else {}
    )


def read_labelled(
    path: str, task: str, given: str | None, options: dict[str, Any]
) -> tuple[Any, Any]:
    """X and y for a task; a segmenter has no y."""
    formats, implied = FORMATS[task], suffix_format(path)
    # Columns of tokens may well be in a .tsv file; JSON is never anything else.
    name = given or (implied if implied in [*formats, "jsonl"] else formats[0])
    if name not in formats:
        raise ValueError(
            f"A {task} needs {' or '.join(formats)} data, but {path} is {name}."
        )
    known = set(inspect.signature(READERS[name]).parameters) - {"path", "return_groups"}
    check_keys(options, known, f"an option for {name} files")
    data = READERS[name](path, **options)
    return (data, None) if task == "segmenter" else data
