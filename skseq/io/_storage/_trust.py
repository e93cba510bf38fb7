"""Which classes and functions a file may name, beside those in the table."""

import json
import sys
from collections.abc import Iterable
from functools import reduce
from importlib import import_module
from types import FunctionType, MethodType
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from . import _nodes
from ._table import ESTIMATORS, FUNCTIONS

#: Where estimators are. A file cannot make skseq import any other module of these libraries.
_MODULES = {
    *(
        f"sklearn.{name}"
        for name in """
        calibration cluster compose covariance cross_decomposition decomposition
        discriminant_analysis dummy ensemble feature_extraction feature_extraction.text
        feature_extraction.image feature_selection frozen gaussian_process impute
        impute._iterative isotonic kernel_approximation kernel_ridge linear_model manifold metrics
        metrics.pairwise mixture model_selection model_selection._search_successive_halving
        multiclass multioutput naive_bayes neighbors neural_network pipeline preprocessing
        random_projection semi_supervised svm tree _loss utils._metadata_requests
        """.split()  # noqa: SIM905
    ),
    *(
        f"imblearn.{name}"
        for name in (
            "base", "combine", "ensemble", "metrics", "metrics.pairwise",
            "model_selection", "over_sampling", "pipeline", "under_sampling",
        )
    ),
    "gensim.models.fasttext",
    "gensim.models.keyedvectors",
}  # fmt: skip
#: The modules of estimators' parts that are plain Python: calibrators, splitters, scorers,
#: selectors, routing requests, losses, kernels and optimizers.
_HELPERS = {
    "sklearn._loss.link",
    "sklearn._loss.loss",
    "sklearn.calibration",
    "sklearn.compose._column_transformer",
    "sklearn.gaussian_process.kernels",
    "sklearn.metrics._scorer",
    "sklearn.model_selection._split",
    "sklearn.neural_network._stochastic_optimizers",
    "sklearn.utils._metadata_requests",
}
_WORD_VECTORS = {
    "gensim.models.fasttext.FastTextKeyedVectors",
    "gensim.models.keyedvectors.KeyedVectors",
}
#: Compiled losses, which hold a number or two.
_LOSSES = {
    "sklearn._loss._loss": "CyLossFunction CyHalfMultinomialLoss",
    "sklearn.linear_model._sgd_fast": "CyLossFunction",
}
_BUILTINS = {
    *(f"builtins.{name}" for name in ("bool", "float", "int", "object", "str")),
    *(f"builtins.{name}" for name in ("dict", "list", "map", "set", "tuple")),
    *(f"builtins.str.{name}" for name in ("casefold", "lower", "split", "strip")),
}
#: The families of pretrained encoders that are built with no download. Some others fetch a kernel
#: or a backbone from the Hub, even as they are imported.
_ENCODERS = {
    f"transformers.models.{name}"
    for name in """
    albert bert bert-generation big_bird biogpt bloom camembert convbert data2vec-text deberta
    deberta-v2 distilbert electra ernie eurobert flaubert fnet gemma gemma2 gemma3_text gpt2
    gpt_neox granite gte ibert jina_embeddings_v3 layoutlm lilt llama longformer luke markuplm
    megatron-bert mistral mobilebert modernbert mpnet nomic_bert nystromformer olmo2 opt phi phi3
    qwen2 qwen3 rembert roberta roberta-prelayernorm roc_bert roformer smollm3 splinter
    squeezebert xlm xlm-roberta xlm-roberta-xl xlnet xmod
    """.split()  # noqa: SIM905
}
_SCORES = (
    "_score", "_loss", "_corrcoef", "_error", "_kernel", "_similarity", "_classif", "_regression",
    ".chi2",
)  # fmt: skip
_METHODS = "predict", "predict_proba", "decision_function", "transform"


class NeedsTrust(Exception):
    """A model names code that the caller has not vouched for."""

    template = ""

    def __init__(self, names: Iterable[str]) -> None:
        self.names = sorted(names)
        super().__init__(self.names)

    def advising(self, option: str) -> str:
        """The message, with `option` as the way to trust the `names`."""
        return self.template.format(option)

    def __str__(self) -> str:
        return self.advising(f"trusted={self.names}")


class UntrustedError(NeedsTrust, ValueError):
    """Raised when loading."""

    template = (
        "The model refers to code that is not trusted by default. If you trust the file and "
        "that code, pass {}."
    )


class UntrustedWarning(NeedsTrust, UserWarning):
    """Warns when saving."""

    template = (
        "The model refers to code that is not trusted by default. It is saved, but to load it "
        "you must pass {}."
    )


def name_of(code: Any) -> str:
    """The importable name of a class, a function or a method.

    skseq's are named by their public package, so that files survive moves of private modules.
    """
    if isinstance(code, MethodType):
        return f"{name_of(type(code.__self__))}.{code.__name__}"
    if isinstance(code, np.ufunc):
        is_numpy = vars(np).get(code.__name__) is code
        return f"{'numpy' if is_numpy else 'scipy.special'}.{code.__name__}"
    module = getattr(code, "__objclass__", code).__module__
    if module == "_loss":  # what older scikit-learn's compiled losses say
        module = "sklearn._loss._loss"
    package = ".".join(module.split(".")[:2])
    is_ours = module.startswith("skseq.")
    if is_ours and vars(sys.modules[package]).get(code.__qualname__) is code:
        module = package
    return f"{module}.{code.__qualname__}"


def names_of(trusted: Any) -> set[str]:
    """The names in a ``trusted`` argument."""
    listed = [trusted] if isinstance(trusted, str) or callable(trusted) else trusted
    if not isinstance(listed, Iterable):
        raise TypeError(
            f"trusted must be a list of classes, functions or their names; got {trusted!r}."
        )
    return {item if isinstance(item, str) else name_of(item) for item in listed}


def find(name: str) -> Any:
    """What a trusted name stands for."""
    module, _, attribute = name.rpartition(".")
    if name.startswith("builtins."):  # perhaps a method, as str.split
        module, _, attribute = name.partition(".")
    try:
        return reduce(getattr, attribute.split("."), import_module(module))
    except (AttributeError, ModuleNotFoundError) as error:
        raise ImportError(
            f"The model needs {name}, which is not defined here ({error}). Install its package, "
            "or put its folder on PYTHONPATH."
        ) from error


def _find_listed(name: str) -> Any:
    """What a name within the `_MODULES` stands for, if it is defined there; else None."""
    module, _, attribute = name.rpartition(".")
    package = ".".join(module.split(".")[:2])
    is_private = module.startswith(f"{package}._") and package in _MODULES
    if module not in _MODULES | _HELPERS and not is_private:
        return None
    # A private module is there once its package is.
    import_module(module if module in _MODULES else package)
    code = vars(sys.modules[module]).get(attribute) if module in sys.modules else None
    is_named = isinstance(code, type | FunctionType) and name_of(code) == name
    return code if is_named else None


def is_loss(name: str) -> bool:
    """Whether this is one of scikit-learn's compiled losses."""
    bases = _LOSSES.get(name.rpartition(".")[0], "").split()
    ancestors = getattr(_find_listed(name), "__mro__", ()) if bases else ()
    return any(cls.__name__ in bases for cls in ancestors)


def _is_plain_class(name: str) -> bool:
    if name.startswith("gensim."):
        return name in _WORD_VECTORS
    cls = _find_listed(name)
    return isinstance(cls, type) and (
        issubclass(cls, BaseEstimator) or cls.__module__ in _HELPERS
    )


def _is_harmless(name: str) -> bool:
    """Whether a function, or a class as a value, does nothing but compute."""
    module, _, attribute = name.rpartition(".")
    if module in ("numpy", "scipy.special"):
        code = vars(import_module(module)).get(attribute)
        is_dtype = isinstance(code, type) and issubclass(code, np.generic)
        return is_dtype or isinstance(code, np.ufunc)
    packages = "sklearn.metrics.", "imblearn.metrics.", "sklearn.feature_selection."
    if module.startswith(packages):
        return name.endswith(_SCORES) and isinstance(_find_listed(name), FunctionType)
    return name in FUNCTIONS or name in _BUILTINS


def code_named_by(node: _nodes.Node) -> str | None:
    """The name of the code that building a node would run, unless that is skseq's own."""
    if isinstance(node, _nodes.Record) and node.tag == "bert reader":
        config: Any = node.fields["config"]
        return f"transformers.models.{json.loads(config)['model_type']:.100}"
    return getattr(node, "name", None)


def is_allowed(node: _nodes.Node) -> bool:
    """Whether a node may be built by default."""
    match node:
        case _nodes.Estimator(name):
            return name in ESTIMATORS
        case _nodes.Object(name, arguments):
            return is_loss(name) or (arguments is None and _is_plain_class(name))
        case _nodes.Code(name):
            return name in ESTIMATORS or _is_harmless(name) or _is_plain_class(name)
        case _nodes.Method(name):
            owner, _, method = name.rpartition(".")
            return owner in ESTIMATORS and method in _METHODS
        case _nodes.Record():
            return code_named_by(node) in {None, *_ENCODERS}
    return True
