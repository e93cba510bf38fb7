"""The model, or the search, that ``skseq train`` fits."""

import difflib
from typing import Any

from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, KFold, ParameterGrid, StratifiedKFold

from .. import metrics
from .._meta import innermost
from ..base import ProgressParameters
from ..taggers import CRFTagger
from ..text import SpanExtractor, WordSegmenter
from ._building import build, set_parameters
from ._corpora import check_keys
from ._models import open_model, task_of


def make_model(
    config: dict[str, Any],
    settings: dict[str, Any],
    data_format: str | None,
    trusted: list[str],
) -> Any:
    """The new or saved model that a configuration names, with the `settings`."""
    table, for_texts = config.get("model", {}), data_format == "csv"
    if "continue_from" in config:
        if "grid" in config:
            raise ValueError(
                "A grid starts each fit afresh, so it cannot go with continue_from."
            )
        if config["continue_from"].lower().endswith(".onnx"):
            raise ValueError(
                "An ONNX export cannot be trained. Continue from the saved model."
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
        last = innermost(model)
        last = (
            innermost(last.tagger)
            if isinstance(last, SpanExtractor | WordSegmenter)
            else last
        )
        if not isinstance(last, ProgressParameters) or not hasattr(last, "warm_start"):
            raise ValueError(
                f"A {type(last).__name__} cannot be continued. Train it "
                "afresh on all the data."
            )
        # "fine_tune" holds for the run that asks for it, and not for later ones.
        is_asked = any(key.endswith("warm_start") for key in parameters | settings)
        last.warm_start = (is_asked and last.warm_start) or True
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


def show_progress(model: Any) -> None:
    """Make each of our estimators within the model verbose."""
    for part in [model, *model.get_params().values()]:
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
