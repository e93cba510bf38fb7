"""From the tables of a configuration to estimators."""

import inspect
import re
from importlib import import_module
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.pipeline import make_pipeline, make_union

from .._utils import TextFile
from ..features import TextColumn
from ._keys import check_keys

#: Short names: for sentences, and for labelled texts.
_ALIASES = {
    "hmm": ("HMMTagger", None),
    "memm": ("MEMMTagger", None),
    "crf": ("CRFTagger", None),
    "bilstm-crf": ("BiLSTMCRFTagger", None),
    "bert-crf": ("BertCRFTagger", None),
    "segmenter": ("WordSegmenter", None),
    "lstm": ("BiLSTMCRFTagger", "LSTMClassifier"),
    "cnn": ("CNNTagger", "CNNClassifier"),
    "attention": ("AttentionTagger", "AttentionClassifier"),
    "bert": ("BertCRFTagger", "BertClassifier"),
    "retrieval": ("RetrievalClassifier", None),
}
_MODULES = [
    "skseq.taggers", "skseq.classifiers", "skseq.text", "skseq.features", "skseq.sampling",
    "skseq.model_selection", "sklearn.model_selection", "imblearn.over_sampling",
    "imblearn.under_sampling", "imblearn.ensemble",
]  # fmt: skip


def build(value: Any, for_texts: bool) -> Any:
    """A parameter's value.

    A table with a "type" is an estimator, one with only "file" is that file's lines, and one
    with only "pattern" is a compiled pattern. TOML has no null, so "None" stands for it.
    """
    if isinstance(value, list):
        return [build(item, for_texts) for item in value]
    if not isinstance(value, dict):
        return None if value == "None" else value
    if value.keys() == {"file"}:
        return [line.strip() for _, line in TextFile(value["file"]).filled_lines()]
    if value.keys() == {"pattern"} and isinstance(value["pattern"], str):
        return _compile(value["pattern"])
    parts = {k: build(item, for_texts) for k, item in value.items() if k != "type"}
    if "type" not in value:
        return parts
    if value["type"] in ("Pipeline", "FeatureUnion"):
        return _join(value["type"], parts)
    cls = _find(str(value["type"]), for_texts)
    parameters = inspect.signature(cls).parameters
    check_keys(parts, parameters, f"a parameter of {cls.__name__}")
    for name, part in parts.items():  # such as ngram_range
        if isinstance(part, list) and isinstance(parameters[name].default, tuple):
            parts[name] = tuple(part)
    return cls(**parts)


def serves_both_tasks(value: Any) -> bool:
    """Whether a table has a type such as "cnn", which the data makes a tagger or a classifier."""
    if isinstance(value, dict):
        aliases = _ALIASES.get(str(value.get("type")).lower(), (None, None))
        return bool(aliases[1]) or serves_both_tasks(list(value.values()))
    return isinstance(value, list) and any(map(serves_both_tasks, value))


def _compile(source: str) -> re.Pattern[str]:
    try:
        return re.compile(source)
    except (re.PatternError, OverflowError) as error:
        raise ValueError(f"The pattern {source!r} is not valid: {error}.") from error


def _join(name: str, parts: dict[str, Any]) -> Any:
    check_keys(parts, ["steps"], f"a key of a {name}")
    steps = parts["steps"] if isinstance(parts.get("steps"), list) else []
    if not steps or not all(hasattr(step, "get_params") for step in steps):
        raise ValueError(f"A {name} needs steps: a list of tables, each with a type.")
    if name == "FeatureUnion":
        return make_union(*steps)
    if any(hasattr(step, "fit_resample") for step in steps):
        from imblearn import pipeline

        # imbalanced-learn's own samplers take a column.
        if type(steps[0]).__module__.startswith("imblearn"):
            steps = [TextColumn(), *steps]
        return pipeline.make_pipeline(*steps)
    return make_pipeline(*steps)


def _find(name: str, for_texts: bool) -> Any:
    if name.lower() in _ALIASES:
        usual, other = _ALIASES[name.lower()]
        name = other if for_texts and other else usual
    module, _, last = name.rpartition(".")
    known: dict[str, Any] = dict.fromkeys([*_ALIASES, "Pipeline", "FeatureUnion"])
    for source in map(import_module, [module] if module else _MODULES):
        known |= {
            key: item
            for key, item in vars(source).items()
            if inspect.isclass(item) and not inspect.isabstract(item)
        }
        if known.get(last):
            return known[last]
    if not module:
        from sklearn.utils import all_estimators

        known |= dict(all_estimators())
    check_keys([last], known, "a model that skseq knows")
    return known[last]


def set_parameters(model: BaseEstimator, parameters: dict[str, Any]) -> None:
    """As ``set_params``, naming the nearest parameter to a wrong one."""
    what = f"a parameter of this {type(model).__name__}"
    for key in sorted(parameters, key=lambda key: key.count("__")):
        check_keys([key], model.get_params(), what)
        model.set_params(**{key: parameters[key]})
