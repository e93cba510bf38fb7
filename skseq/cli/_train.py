"""``skseq train``."""

import difflib
import inspect
import json
import os
import sys
import tomllib
from argparse import Namespace
from contextlib import chdir, redirect_stdout
from pathlib import Path
from typing import Any

from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, KFold, ParameterGrid, StratifiedKFold
from sklearn.utils.validation import has_fit_parameter

from .. import metrics
from .._data import read_lines
from .._unwrap import fit_through, innermost
from ..base import ProgressParameters
from ..io import save
from ..taggers import CRFTagger
from ..text import SpanExtractor, WordSegmenter
from ._building import build, set_parameters
from ._corpora import READERS, check_keys, read_labelled, reader_options, suffix_format
from ._models import open_model, task_of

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
    text = "\n".join(read_lines(path))
    try:
        config = (json if path.lower().endswith(".json") else tomllib).loads(text)
    except ValueError as error:
        raise ValueError(f"{path} is not a valid configuration: {error}.") from error
    if not isinstance(config, dict):
        raise ValueError(f"{path} must hold one object, with the keys {list(_KEYS)}.")
    check_keys(config, _KEYS, "a key of a configuration")
    for key, value in config.items():
        if not isinstance(value, _KEYS[key]):
            raise ValueError(
                f"In {path}, {key} must be {'a path' if _KEYS[key] is str else 'a table'}; "
                f"got {value!r}."
            )
    return config


def _override(config: dict[str, Any], options: Namespace) -> dict[str, Any]:
    """The command line goes before the file, and its paths start from the present folder."""
    data = config.get("data", {}) | reader_options(options)
    for table, key in (
        (config, "output"),
        (config, "continue_from"),
        (data, "validation"),
    ):
        if getattr(options, key):
            table[key] = str(Path(getattr(options, key)).absolute())
    if options.format:
        data["format"] = options.format
    return (
        config
        | {"data": data}
        | ({"model": {"type": options.model}} if options.model else {})
    )


def _run(
    config: dict[str, Any], settings: dict[str, Any], trusted: list[str], verbose: bool
) -> None:
    def say(text: str) -> None:
        if verbose:
            print(text, flush=True)

    data = config["data"]
    options = {
        name
        for reader in READERS.values()
        for name in inspect.signature(reader).parameters
    }
    check_keys(
        data, {"train", "validation", "format", *options} - {"path"}, "a key of data"
    )
    if "train" not in data:
        raise ValueError('Name the training file, as in [data] train = "train.txt".')
    path, validation, given = (
        data.pop(key, None) for key in ("train", "validation", "format")
    )
    check_keys([given] if given else [], READERS, "a format")
    output = _check_output(config.get("output"), [path, validation])
    model = _model(config, settings, given or suffix_format(str(path)), trusted)
    task = task_of(model)
    if "grid" in config or "search" in config:
        model = _search(model, config, task, verbose)
    elif verbose:
        _switch_on(model, "verbose")

    X, y = read_labelled(str(path), task, given, data)
    extra = {}
    if validation is not None:
        held = read_labelled(str(validation), task, given, data)
        extra = {
            name: part
            for name, part in zip(["X_val", "y_val"], held, strict=True)
            if part is not None
        }
    say(f"Fitting {type(innermost(model)).__name__} on {len(X):,} samples from {path}")
    fit_through(
        model, X, y, extra if has_fit_parameter(innermost(model), "X_val") else {}
    )
    if isinstance(model, GridSearchCV):
        say(f"Best score {model.best_score_:.4f}, with {model.best_params_}")
        model = model.best_estimator_
    if extra:
        say(f"Validation score {model.score(*held):.4f}")
    save(model, output)
    say(f"Saved {output}")


def _check_output(output: str | None, inputs: list[Any]) -> Path:
    """Before training, so that no fit is lost to a typing mistake."""
    if not output:
        raise ValueError("Say where to save the model, with -o or the key output.")
    path = Path(output)
    if path.is_dir() or not os.access(path.absolute().parent, os.W_OK):
        raise ValueError(
            f"Cannot write {path}: it must be a file in a folder that exists and is writable."
        )
    if path.exists() and any(
        path.samefile(str(name)) for name in inputs if name is not None
    ):
        raise ValueError(f"{path} is the data. Save the model to another file.")
    return path


def _model(
    config: dict[str, Any],
    settings: dict[str, Any],
    data_format: str | None,
    trusted: list[str],
) -> Any:
    table, for_texts = config.get("model", {}), data_format == "csv"
    if "continue_from" in config:
        if "grid" in config:
            raise ValueError(
                "A grid starts each fit afresh, so it cannot go with continue_from."
            )
        model = open_model(config["continue_from"], trusted)
        model = getattr(model, "best_estimator_", model)
        parameters = {key: value for key, value in table.items() if key != "type"}
        if "type" in table and not _contains(
            model, type(build({"type": table["type"]}, for_texts))
        ):
            raise ValueError(
                f"{config['continue_from']} is no {table['type']} model. Leave "
                "the type out to continue it."
            )
        _set(_with_tagger(model), build(parameters | settings, for_texts))
        if not _switch_on(model, "warm_start"):
            raise ValueError(
                f"A {type(innermost(model)).__name__} cannot be continued. Train it "
                "afresh on all the data."
            )
        return model
    if "type" not in table:
        check_keys(difflib.get_close_matches("type", table), ["type"], "a key of model")
        raise ValueError('Name the model, as in [model] type = "crf".')
    model = build(table, for_texts)
    if task_of(model) == "tagger" and data_format in ("jsonl", "segmented"):
        model = (SpanExtractor if data_format == "jsonl" else WordSegmenter)(model)
    _set(_with_tagger(model), build(settings, for_texts))
    return model


def _with_tagger(model: Any) -> Any:
    """Spell out a text estimator's default tagger, so that its parameters can be set."""
    if isinstance(model, SpanExtractor | WordSegmenter) and model.tagger is None:
        model.set_params(tagger=CRFTagger())
    return model


def _qualify(model: Any, parameters: dict[str, Any]) -> dict[str, Any]:
    """A text estimator's tagger may be given its parameters without ``tagger__``."""
    known = model.get_params()
    return {
        f"tagger__{key}"
        if key not in known and f"tagger__{key}" in known
        else key: value
        for key, value in parameters.items()
    }


def _set(model: Any, parameters: dict[str, Any]) -> None:
    set_parameters(model, _qualify(model, parameters))


def _contains(model: Any, kind: type) -> bool:
    return any(
        isinstance(part, kind)
        for part in [model, *_with_tagger(model).get_params().values()]
    )


def _switch_on(model: Any, name: str) -> bool:
    """Set this parameter wherever one of our estimators has it; return whether any has."""
    parts = [model, *model.get_params().values()]
    owners = [
        part
        for part in parts
        if isinstance(part, ProgressParameters) and hasattr(part, name)
    ]
    for owner in owners:
        setattr(owner, name, True)
    return bool(owners)


def _search(
    model: Any, config: dict[str, Any], task: str, verbose: bool
) -> GridSearchCV:
    tables, options = config.get("grid", {}), build(config.get("search", {}), False)
    grid = [
        _qualify(model, build(table, task == "classifier"))
        for table in (tables if isinstance(tables, list) else [tables])
    ]
    for candidate in ParameterGrid(grid):
        set_parameters(clone(model), clone(candidate, safe=False))
    check_keys(options, ["cv", "scoring", "n_jobs"], "a key of search")
    if isinstance(folds := options.get("cv", 5), int):  # files are often sorted
        options["cv"] = (StratifiedKFold if task == "classifier" else KFold)(
            folds, shuffle=True, random_state=0
        )
    if task != "classifier" and "scoring" in options:
        scorers = [
            name.removesuffix("_scorer")
            for name in metrics.__all__
            if name.endswith("_scorer")
        ]
        check_keys(
            [options["scoring"]],
            scorers if task != "segmenter" else [],
            f"a scoring for a {task}",
        )
        options["scoring"] = getattr(metrics, f"{options['scoring']}_scorer")
    return GridSearchCV(
        model, grid, error_score="raise", verbose=2 * verbose, **options
    )
