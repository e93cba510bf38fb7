"""Reaching the estimator inside pipelines, searches and other wrappers."""

from collections.abc import Iterator
from typing import Any

from .._data import Sentences, split_ragged


def _is_search(model: Any) -> bool:
    return hasattr(model, "refit") and hasattr(model, "estimator")


def is_extractor(model: Any) -> bool:
    """Whether this is a SpanExtractor, which lies in a higher layer."""
    return hasattr(model, "align") and hasattr(model, "tagger")


def _walk(model: Any, follow: str | None) -> Iterator[Any]:
    """The wrappers from the outside in, and then the innermost estimator."""
    from sklearn.frozen import FrozenEstimator

    while True:
        while isinstance(model, FrozenEstimator):
            model = model.estimator
        yield model
        if hasattr(model, "steps"):
            model = model.steps[-1][1]
        elif _is_search(model):
            model = getattr(model, "best_estimator_", model.estimator)
        elif not follow or (model := getattr(model, follow, None)) is None:
            return


def innermost(model: Any, follow: str | None = None) -> Any:
    """The estimator inside any pipelines and searches, whether or not they are fitted.

    With `follow` set to "tagger" or "tagger_", it also enters a SpanExtractor or WordSegmenter.
    """
    return [*_walk(model, follow)][-1]


def unwrap(model: Any, X: Any, follow: str | None = None) -> tuple[Any, Any]:
    """The `innermost` estimator of a fitted model, and `X` as it would reach that one."""
    from sklearn.utils.validation import check_is_fitted

    for layer in _walk(model, follow):
        if hasattr(layer, "steps"):
            for _, step in layer.steps[:-1]:
                is_sampler = hasattr(step, "fit_resample")
                if step not in (None, "passthrough") and not is_sampler:
                    X = step.transform(X)
        elif _is_search(layer):
            check_is_fitted(layer)
            if not hasattr(layer, "best_estimator_"):
                raise ValueError("This search kept no model. Fit it with refit=True.")
        elif follow and is_extractor(layer):
            X = layer.align(X).tokens
    return layer, X


def as_input_for(model: Any, sentences: Sentences) -> Any:
    """The sentences as `model` takes them: packed for skseq's taggers, and else as lists."""
    from ..base import ProgressParameters

    if isinstance(model, ProgressParameters) and hasattr(model, "predict_spans"):
        return sentences
    return split_ragged(sentences.tokens(), sentences.offsets)


def fit_wrapped(model: Any, X: Any, y: Any, options: dict[str, Any]) -> Any:
    """Fit `model`, and route the `options` to its innermost estimator. `X_val` is transformed."""
    from sklearn import config_context, get_config
    from sklearn.preprocessing import FunctionTransformer

    pipeline = model.estimator if _is_search(model) else model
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
    is_routed = get_config()["enable_metadata_routing"]
    prefix = "" if is_routed else f"{pipeline.steps[-1][0]}__"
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
    model : fitted tagger, SpanExtractor, Pipeline or search
    X : list of sentences, or of strings for a SpanExtractor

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
    if is_extractor(innermost(model)):
        return model.predict(X)
    return _call("predict_spans", model, X)


def predict_nbest(model: Any, X: Any, n: int) -> Any:
    """A tagger's ``predict_nbest``, through any pipeline or search around it.

    Parameters
    ----------
    model : fitted tagger, Pipeline or search
    X : list of sentences
    n : int
        The number of label sequences for each sentence.

    Returns
    -------
    object array of shape (n_sentences,)
        A list of ``(labels, probability)`` for each sentence, best first.
    """
    return _call("predict_nbest", model, X, n)
