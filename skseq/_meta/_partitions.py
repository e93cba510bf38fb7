"""Prediction on Dask collections."""

import re
from typing import Any, Literal

from .._data import ragged
from .._utils import checked
from ._wrappers import predict_spans

_LIST = re.compile(r"\[(['\"{].*['\"}])?\]", re.S)


@checked
def predict_partitions(
    model: Any,
    X: Any,
    method: Literal["predict", "predict_proba", "predict_spans"] = "predict",
) -> Any:
    """A fitted model's predictions for a Dask collection, lazily and by partition.

    It needs the extra ``dask``. The model is sent to each worker once.

    Parameters
    ----------
    model : fitted estimator, Pipeline or search
    X : Dask bag, Series or DataFrame
        Of whatever the model takes: sentences, texts or rows.
    method : {"predict", "predict_proba", "predict_spans"}, default="predict"

    Returns
    -------
    Dask bag, or Series with the index of `X`
        One result for each sample.

    Examples
    --------
    >>> import dask.bag
    >>> from skseq.taggers import CRFTagger
    >>> model = CRFTagger().fit([["Ada", "sings"]], [["B-PER", "O"]])
    >>> sentences = dask.bag.from_sequence([["Ada", "sings"], ["Ada"]])
    >>> predict_partitions(model, sentences).compute(scheduler="threads")
    [['B-PER', 'O'], ['B-PER']]
    """
    if not hasattr(X, "map_partitions"):
        raise TypeError(
            f"X must be a Dask bag, Series or DataFrame; got a {type(X).__name__}."
        )
    import dask

    shared = dask.delayed(model, traverse=False)
    if hasattr(X, "index"):
        return X.map_partitions(_predict_table, shared, method, meta=(method, object))
    return X.map_partitions(_predict_items, shared, method)


def _predict(X: Any, model: Any, method: str) -> list[Any]:
    if not len(X):  # scikit-learn's own steps refuse that
        return []
    by_span = method == "predict_spans"
    results = predict_spans(model, X) if by_span else getattr(model, method)(X)
    return results.tolist() if results.ndim == 1 else list(results)


def _predict_items(items: Any, model: Any, method: str) -> list[Any]:
    return _predict(list(items), model, method)


def _predict_table(table: Any, model: Any, method: str) -> Any:
    import pandas

    cells = table.to_numpy(object).ravel()
    if len(cells) and all(isinstance(c, str) and _LIST.fullmatch(c) for c in cells):
        raise ValueError(
            f"X holds lists that Dask has turned into strings, such as {cells[0][:40]}. Before "
            "building it, call dask.config.set({'dataframe.convert-string': False})."
        )
    results = ragged(_predict(table, model, method))
    return pandas.Series(results, table.index, object, method)
