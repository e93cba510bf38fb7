"""Reaching an estimator's own methods through pipelines and searches."""

from typing import Any

from .._data import Sentences, split_ragged


def unwrap(model: Any, X: Any) -> tuple[Any, Any]:
    """The innermost estimator, and `X` as it would reach it at prediction time."""
    from sklearn.frozen import FrozenEstimator
    from sklearn.pipeline import Pipeline
    from sklearn.utils.validation import check_is_fitted

    while True:
        if isinstance(model, FrozenEstimator):
            model = model.estimator
        elif isinstance(model, Pipeline):
            *steps, model = (step for _, step in model.steps)
            for step in steps:
                if step not in (None, "passthrough") and not hasattr(
                    step, "fit_resample"
                ):
                    X = step.transform(X)
        elif hasattr(model, "refit"):
            check_is_fitted(model)
            if not hasattr(model, "best_estimator_"):
                raise ValueError("This search kept no model. Fit it with refit=True.")
            model = model.best_estimator_
        else:
            return model, X


def innermost(model: Any) -> Any:
    """The estimator that `unwrap` would reach; of an unfitted search, its starting point."""
    if hasattr(model, "steps"):
        return innermost(model.steps[-1][1])
    if hasattr(model, "refit") or type(model).__name__ == "FrozenEstimator":
        return innermost(getattr(model, "best_estimator_", model.estimator))
    return model


def given_to(model: Any, sentences: Sentences) -> Any:
    """The sentences as `model` takes them: packed for our taggers, and else as lists."""
    from ..taggers import BaseTagger

    if isinstance(model, BaseTagger):
        return sentences
    return split_ragged(sentences.tokens(), sentences.offsets)


def fit_through(model: Any, X: Any, y: Any, options: dict[str, Any]) -> Any:
    """Fit, so that the `options` reach the innermost estimator, and `X_val` is transformed."""
    from sklearn import config_context, get_config
    from sklearn.preprocessing import FunctionTransformer

    pipeline = model.estimator if hasattr(model, "refit") else model
    if not options or not hasattr(pipeline, "steps"):
        return model.fit(X, y, **options)
    if "X_val" in options:
        # imbalanced-learn cannot transform X_val if a sampler stands just before the end.
        pipeline.steps.insert(-1, ("identity", FunctionTransformer()))
        pipeline.set_params(transform_input=["X_val"])
        try:
            with config_context(enable_metadata_routing=True):
                if "sample_weight" in options:
                    innermost(pipeline).set_fit_request(sample_weight=True)
                model.fit(X, y, **options)
        finally:
            for used in {pipeline, getattr(model, "best_estimator_", pipeline)}:
                del used.steps[-2]
                used.set_params(transform_input=None)
        return model
    prefix = (
        "" if get_config()["enable_metadata_routing"] else f"{pipeline.steps[-1][0]}__"
    )
    return model.fit(X, y, **{prefix + name: value for name, value in options.items()})


def _call(method: str, model: Any, X: Any, *arguments: Any) -> Any:
    tagger, X = unwrap(model, X)
    if not hasattr(tagger, method):
        raise TypeError(
            f"{method} needs a skseq tagger, but the model ends in {tagger!r}."
        )
    return getattr(tagger, method)(X, *arguments)


def predict_spans(model: Any, X: Any) -> Any:
    """A tagger's ``predict_spans``, through any pipeline or search around it.

    Parameters
    ----------
    model : fitted tagger, Pipeline or search
    X : list of sentences

    Returns
    -------
    object array of shape (n_sentences,)
        A list of :class:`~skseq.spans.Span` for each sentence.

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> from skseq.taggers import CRFTagger
    >>> model = make_pipeline(CRFTagger()).fit([["Ada", "sings"]], [["B-PER", "O"]])
    >>> predict_spans(model, [["Ada", "sings"]])[0][0].label
    'PER'
    """
    return _call("predict_spans", model, X)


def predict_nbest(model: Any, X: Any, n: int) -> Any:
    """A tagger's ``predict_nbest``, through any pipeline or search around it.

    Parameters
    ----------
    model : fitted tagger, Pipeline or search
    X : list of sentences
    n : int

    Returns
    -------
    object array of shape (n_sentences,)
        A list of ``(labels, probability)`` for each sentence, best first.
    """
    return _call("predict_nbest", model, X, n)
