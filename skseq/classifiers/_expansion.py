"""Outside features of each text, from any transformer."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.pipeline import FeatureUnion

from .._data import Text
from ..features import Gazetteer, TopicFeatures


def fit_expansion(expansion: Any, texts: list[Text], y: Any, random_state: int) -> Any:
    """A fitted clone. If it has a `random_state` of None, it gets this one."""
    if not hasattr(expansion, "transform") or isinstance(expansion, type):
        raise TypeError(
            "expansion must be a transformer of texts, such as TopicFeatures() or a "
            f"Gazetteer; got {expansion!r}."
        )
    expansion = clone(expansion)
    is_union = isinstance(expansion, FeatureUnion)
    members = expansion.transformer_list if is_union else [("", expansion)]
    for _, member in members:
        if isinstance(member, Gazetteer):
            member.set_params(output="counts")
    unseeded = [
        name
        for name, value in expansion.get_params().items()
        if name.rpartition("__")[2] == "random_state" and value is None
    ]
    expansion.set_params(**dict.fromkeys(unseeded, random_state))
    expansion.fit(texts, y)
    return expansion


def expand(expansion: Any, texts: list[Text]) -> sparse.csr_array:
    """The features of the texts."""
    output = expansion.transform(texts)
    try:
        output = output if sparse.issparse(output) else np.asarray(output, np.float32)
        features = sparse.csr_array(output, dtype=np.float32)
    except (TypeError, ValueError) as error:
        raise TypeError(
            f"expansion must give a row of numbers for each text ({error})."
        ) from error
    if (
        features.ndim != 2
        or features.shape[0] != len(texts)
        or not np.isfinite(features.data).all()
    ):
        raise ValueError(
            f"expansion must give a row of finite numbers for each of {len(texts)} texts; it "
            f"gave shape {features.shape}, or NaN or infinity."
        )
    return features


def may_give(expansion: Any, n_features: int) -> bool:
    """Whether a loaded expansion gives so many features, as far as that shows without a call."""
    if isinstance(expansion, TopicFeatures):
        return expansion.topics_.n_topics == n_features
    if isinstance(expansion, Gazetteer):
        return expansion.output == "counts" and len(expansion.names_) == n_features
    if type(expansion) in (CountVectorizer, TfidfVectorizer):
        return len(expansion.vocabulary_) == n_features
    return n_features == 0 if expansion is None else hasattr(type(expansion), "fit")


def typical_length(features: sparse.csr_array) -> float:
    """The root mean square length of the rows that are not zero."""
    squares = np.square(features.data, dtype=np.float64).sum()
    n_rows = max(np.count_nonzero(np.diff(features.indptr)), 1)
    return float(np.sqrt(squares / n_rows)) or 1.0
