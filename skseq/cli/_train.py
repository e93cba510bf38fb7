"""``skseq train``."""

import json
import os
import sys
import tomllib
from argparse import Namespace
from contextlib import chdir, redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any

from sklearn.model_selection import GridSearchCV
from sklearn.utils.validation import has_fit_parameter

from .._meta import fit_wrapped, innermost
from .._utils import TextFile, is_stream
from ..io import save
from ._corpora import OPTIONS, READERS, Corpus, read_corpus, reader_options
from ._keys import check_keys
from ._models import task_of
from ._setup import make_model, make_search, show_progress

_KEYS = {
    "output": str,
    "continue_from": str,
    "data": dict,
    "model": dict,
    "grid": dict | list,
    "search": dict,
}


def train(options: Namespace) -> None:
    """Fit what a configuration, or the command line alone, describes."""
    folder, config = Path(), {"data": {"train": options.file}}
    if Path(options.file).suffix.lower() in (".toml", ".json") and not options.model:
        folder, config = Path(options.file).parent, _read_config(options.file)
    elif not (options.model or options.continue_from):
        raise ValueError(
            f"Give a .toml or .json configuration, or --model for the data in {options.file}."
        )
    config = _override(config, options)
    with chdir(folder), redirect_stdout(sys.stderr):
        _run(config, dict(options.set), options.trust, not options.quiet)


def _read_config(path: str) -> dict[str, Any]:
    text = "".join(TextFile(path).chunks())
    try:
        config = (json if path.lower().endswith(".json") else tomllib).loads(text)
    except ValueError as error:
        raise ValueError(
            f"{path} is not a valid configuration: {error}. For data, pass --model."
        ) from error
    if not isinstance(config, dict):
        raise ValueError(
            f"{path} must hold one object, with the keys {list(_KEYS)}. For data, pass --model."
        )
    check_keys(config, _KEYS, "a key of a configuration")
    for key, value in config.items():
        if not isinstance(value, _KEYS[key]):
            raise ValueError(
                f"In {path}, {key} must be {'a path' if _KEYS[key] is str else 'a table'}; "
                f"got {value!r}."
            )
    return config


def _override(config: dict[str, Any], options: Namespace) -> dict[str, Any]:
    """Command-line options override the file. Their paths are relative to the working folder."""
    data = config.get("data", {}) | reader_options(options)
    for key in "output", "continue_from", "validation":
        table = data if key == "validation" else config
        if getattr(options, key):
            table[key] = str(Path(getattr(options, key)).absolute())
    if options.format:
        data["format"] = options.format
    if options.model:
        config["model"] = {"type": options.model}
    return config | {"data": data}


def _run(
    config: dict[str, Any], settings: dict[str, Any], trusted: list[str], verbose: bool
) -> None:
    def say(text: str) -> None:
        if verbose:
            print(text, flush=True)

    data = config["data"]
    known = {"train", "validation", "format"}.union(*OPTIONS.values())
    check_keys(data, known, "a key of data")
    if "train" not in data:
        raise ValueError('Name the training file, as in [data] train = "train.txt".')
    path, validation, given = (
        data.pop(key, None) for key in ("train", "validation", "format")
    )
    check_keys([given] if given else [], READERS, "a format")
    output = _check_output(config.get("output"), [path, validation])

    def read(name: Any, task: str | None) -> Corpus:
        corpus = read_corpus(str(name), task, given, data)
        say(corpus.summary())
        return corpus

    model, corpus = make_model(config, settings, partial(read, path), trusted)
    task = task_of(model)
    if "grid" in config or "search" in config:
        model = make_search(model, config, task, verbose)
    elif verbose:
        show_progress(model)

    X, y = _convert_labels(model, corpus.for_task(task))
    extra = {}
    if validation is not None:
        held_out = _convert_labels(model, read(validation, task).for_task(task))
        pairs = zip(["X_val", "y_val"], held_out, strict=True)
        extra = {name: part for name, part in pairs if part is not None}
    last = innermost(model)
    say(f"Fitting {type(last).__name__}")
    fit_wrapped(model, X, y, extra if has_fit_parameter(last, "X_val") else {})
    if isinstance(model, GridSearchCV):
        say(f"Best score {model.best_score_:.4f}, with {model.best_params_}")
        model = model.best_estimator_
    if extra:
        say(f"Validation score {model.score(*held_out):.4f}")
    save(model, output, trusted=trusted)
    say(f"Saved {output}")


def _convert_labels(model: Any, corpus: Corpus) -> tuple[Any, Any]:
    """A file's labels as integers or as text, whichever the model was fitted on."""
    X, y, classes = corpus.X, corpus.y, getattr(innermost(model), "classes_", None)
    if classes is None or corpus.task not in ("tagger", "classifier"):
        return X, y

    def convert(label: Any) -> Any:
        if isinstance(label, list):
            return list(map(convert, label))
        if isinstance(classes[0], str):
            return label if label is None else str(label)
        is_integer = isinstance(label, str) and label.removeprefix("-").isdecimal()
        return int(label) if is_integer else label

    return X, list(map(convert, y))


def _check_output(output: str | None, inputs: list[Any]) -> Path:
    """Check the path before training, so that a typing mistake loses no fit."""
    if not output:
        raise ValueError("Say where to save the model, with -o or the key output.")
    if is_stream(path := Path(output)):
        return path
    if path.is_dir() or not os.access(path.absolute().parent, os.W_OK):
        raise ValueError(
            f"Cannot write {path}: it must be a file in a folder that exists and is writable."
        )
    if path.exists() and any(
        path.samefile(str(name)) for name in inputs if name not in (None, "-")
    ):
        raise ValueError(f"{path} is the data. Save the model to another file.")
    return path
