"""Which classes and functions a model file may name."""

import sys
from collections.abc import Set
from importlib import import_module
from typing import Any

from sklearn.base import BaseEstimator

from .._data import Record

_PACKAGES = {"skseq", "sklearn", "imblearn"}
#: Where meta-estimators' parts are defined: calibrators, splitters, scorers and routing requests.
_HELPERS = {
    "sklearn.calibration",
    "sklearn.metrics._scorer",
    "sklearn.model_selection._split",
    "sklearn.utils._metadata_requests",
    "skseq.model_selection",
}


class UntrustedError(ValueError):
    """A file names code that the caller has not vouched for."""

    def __init__(self, names: Set[str]) -> None:
        super().__init__(
            "The model refers to code that is not trusted by default. If you trust the file "
            f"and that code, pass trusted={sorted(names)}."
        )


def name_of(code: Any) -> str:
    """The importable name of a class or function.

    Ours go by their package, so that files outlive a move between private modules.
    """
    module = code.__module__
    package = ".".join(module.split(".")[:2])
    if (
        module.startswith("skseq.")
        and vars(sys.modules[package]).get(code.__qualname__) is code
    ):
        module = package
    return f"{module}.{code.__qualname__}"


def is_importable(code: Any) -> bool:
    """Whether a class or function stands at the top level of its module."""
    return getattr(sys.modules.get(code.__module__), code.__qualname__, None) is code


def is_plain(kind: type) -> bool:
    """Whether an instance is fully described by a dict of attributes."""
    return issubclass(kind, BaseEstimator | Record) or kind.__module__ in _HELPERS


def find(name: str) -> Any:
    """What a name stands for."""
    module, _, attribute = name.rpartition(".")
    code = getattr(import_module(module), attribute, None)
    if code is None:
        raise ImportError(f"The model needs {name}, which is not defined here.")
    return code


def is_trusted(name: str) -> bool:
    """Whether a name is admitted by default. Nothing else is imported to find out."""
    if name.partition(".")[0] not in _PACKAGES or "__" in name:
        return False
    code = find(name)
    home = getattr(code, "__module__", "")
    if isinstance(code, type):
        return home.partition(".")[0] in _PACKAGES and is_plain(code)
    is_metric = home.startswith("sklearn.metrics.") and name.endswith(
        ("_score", "_loss", "_corrcoef")
    )
    return is_metric or home == "skseq.metrics._scores"
