"""The model, or the search, that ``skseq train`` fits."""

import difflib
from collections.abc import Callable
from typing import Any

from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, KFold, ParameterGrid, StratifiedKFold

from .. import metrics
from .._meta import innermost
from ..base import ProgressParameters
from ..taggers import CRFTagger
from ..text import SpanExtractor, WordSegmenter
from ._building import build, serves_both_tasks, set_parameters
from ._corpora import Corpus
from ._keys import check_keys
from ._models import open_model, task_of


def make_model(
    config: dict[str, Any],
    settings: dict[str, Any],
    read: Callable[[str | None], Corpus],
    trusted: list[str],
) -> tuple[Any, Corpus]:
    """The new or saved model that a configuration names, with the `settings`, and its data.

    `read` takes the model's task, or None where the data decides that.
    """
    table = config.get("model", {})
    if "continue_from" in config:
        model = _continue(config, settings, trusted)
        return model, read(task_of(model))
    if "type" not in table:
        check_keys(difflib.get_close_matches("type", table), ["type"], "a key of model")
        raise ValueError('Name the model, as in [model] type = "crf".')
    is_open = serves_both_tasks(table) and "tagger" not in table
    corpus = read(None if is_open else task_of(build(table, False)))
    for_texts = corpus.task == "classifier"
    model = build(table, for_texts)
    if task_of(model) == "tagger" and corpus.task in ("extractor", "segmenter"):
        model = (SpanExtractor if corpus.task == "extractor" else WordSegmenter)(model)
    _set(_with_tagger(model), build(settings, for_texts))
    return model, corpus


def _continue(
    config: dict[str, Any],
    settings: dict[str, Any],
    trusted: list[str],
) -> Any:
    """The saved model, set up for a warm start."""
    path, table = config["continue_from"], dict(config.get("model", {}))
    if "grid" in config:
        raise ValueError(
            "A grid starts each fit afresh, so it cannot go with continue_from."
        )
    if path.lower().endswith(".onnx"):
        raise ValueError(
            "An ONNX export cannot be trained. Continue from the saved model."
        )
    model = open_model(path, trusted)
    model = _with_tagger(getattr(model, "best_estimator_", model))
    for_texts = task_of(model) == "classifier"
    if (name := table.pop("type", None)) is not None:
        cls = type(build({"type": name}, for_texts))
        if not any(isinstance(part, cls) for part in _parts(model)):
            raise ValueError(
                f"{path} is no {name} model. Leave the type out to continue it."
            )
    _set(model, build(table | settings, for_texts))
    last = innermost(model, follow="tagger")
    if not isinstance(last, ProgressParameters) or not hasattr(last, "warm_start"):
        raise ValueError(
            f"A {type(last).__name__} cannot be continued. Train it afresh on all the data."
        )
    # "fine_tune" applies to the run that asks for it, and not to later ones.
    is_asked = any(key.endswith("warm_start") for key in table | settings)
    last.warm_start = (is_asked and last.warm_start) or True
    return model


def _with_tagger(model: Any) -> Any:
    """Spell out a text estimator's default tagger, so that its parameters can be set."""
    if isinstance(model, SpanExtractor | WordSegmenter) and model.tagger is None:
        model.set_params(tagger=CRFTagger())
    return model


def _qualify(model: Any, parameters: dict[str, Any]) -> dict[str, Any]:
    """A text estimator's tagger may be given its parameters without ``tagger__``."""
    known = model.get_params()
    inner = {k for k in parameters if k not in known and f"tagger__{k}" in known}
    return {f"tagger__{k}" if k in inner else k: v for k, v in parameters.items()}


def _set(model: Any, parameters: dict[str, Any]) -> None:
    set_parameters(model, _qualify(model, parameters))


def _parts(model: Any) -> list[Any]:
    """The model and all its parameters, which include the estimators within it."""
    return [model, *model.get_params().values()]


def show_progress(model: Any) -> None:
    """Make each of our estimators within the model verbose."""
    for part in _parts(model):
        if isinstance(part, ProgressParameters):
            part.verbose = True


def make_search(
    model: Any, config: dict[str, Any], task: str, verbose: bool
) -> GridSearchCV:
    """The model within the configuration's grid search."""
    tables, options = config.get("grid", {}), build(config.get("search", {}), False)
    grid = [
        _qualify(model, build(table, task == "classifier"))
        for table in (tables if isinstance(tables, list) else [tables])
    ]
    for candidate in ParameterGrid(grid):
        set_parameters(clone(model), clone(candidate, safe=False))
    check_keys(options, ["cv", "scoring", "n_jobs"], "a key of search")
    if isinstance(folds := options.get("cv", 5), int):  # files are often sorted
        splitter = StratifiedKFold if task == "classifier" else KFold
        options["cv"] = splitter(folds, shuffle=True, random_state=0)
    if task != "classifier" and "scoring" in options:
        names = [] if task == "segmenter" else metrics.__all__
        scorers = [n.removesuffix("_scorer") for n in names if n.endswith("_scorer")]
        check_keys([options["scoring"]], scorers, f"a scoring for a {task}")
        options["scoring"] = getattr(metrics, f"{options['scoring']}_scorer")
    return GridSearchCV(
        model, grid, error_score="raise", verbose=2 * verbose, **options
    )
