"""Finding labels that are probably wrong."""

from collections.abc import Collection, Iterable, Iterator
from numbers import Integral
from typing import Annotated, Any, NamedTuple

import numpy as np
from sklearn.utils import _safe_indexing, check_consistent_length

from .._meta import (
    are_pairs,
    are_sequences,
    fit_folds,
    innermost,
    is_extractor,
    lineage_of,
    require_probabilities,
    score_labels,
    strata_of,
    stratified_folds,
    unwrap,
)
from .._utils import Array, Fraction, Range, check_value, checked, draw_seed
from ..classifiers import RetrievalClassifier


class LabelError(NamedTuple):
    """A label to look at again."""

    #: The sample's position.
    row: int
    #: The token's position in its sentence, or its first character's in a raw text. None
    #: for a text's class.
    token: int | None
    given: Any
    suggested: Any
    #: Of the given label.
    probability: float


class _WithNeighbors:
    """The geometric mean of a fitted classifier's probabilities and its training texts' vote."""

    def __init__(self, model: Any, X: Any, y: Any, share: float) -> None:
        self._model, self._share = model, share
        self._neighbors = RetrievalClassifier().fit(X, y)
        self.classes_ = model.classes_

    def predict_proba(self, X: Any) -> Array:
        columns = np.searchsorted(self._neighbors.classes_, self.classes_)
        predicted = self._model.predict_proba(X)
        votes = self._neighbors.predict_proba(X)[:, columns]
        joint = predicted ** (1 - self._share) * votes**self._share
        return joint / joint.sum(axis=1, keepdims=True)


@checked
def find_label_errors(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    cv: Any = 5,
    groups: Any = None,
    neighbor_weight: Fraction = 0.25,
    n_jobs: int | None = None,
    random_state: Any = 0,
) -> list[LabelError]:
    """The labels that a model finds least likely, when it has not been trained on them.

    A label is listed whenever another is more probable, so read from the top until the errors
    run out. A label that the other folds lack cannot be checked, and is not listed.

    Parameters
    ----------
    estimator : tagger, classifier, SpanExtractor, Pipeline or search
        A classifier needs ``predict_proba``. Clones are fitted.
    X : list of sentences or of texts
    y : list of lists of labels or of spans, or list of labels
        Spans are checked token by token, as IOB2 tags.
    cv : int or splitter, default=5
        A number gives shuffled, stratified folds.
    groups : array, default=None
        For a splitter that needs them.
    neighbor_weight : float, default=0.25
        For texts: the share of the log probabilities that comes from the vote of similar texts,
        by a :class:`~skseq.classifiers.RetrievalClassifier`. A second model that makes other
        mistakes improves the ranking. It is not used for pairs.
    n_jobs : int, default=None
        The number of folds to fit in parallel.
    random_state : int, RandomState or None, default=0
        Seeds the shuffle, if `cv` is a number.

    Returns
    -------
    list of :class:`LabelError`
        The likeliest errors first.

    Examples
    --------
    >>> from skseq.taggers import CRFTagger
    >>> X, y = [["in", "Oslo"]] * 21, [["O", "B-LOC"]] * 20 + [["O", "O"]]
    >>> find_label_errors(CRFTagger(), X, y)[0][:4]
    (20, 1, 'O', 'B-LOC')
    """
    check_consistent_length(X, y)
    if isinstance(cv, Integral):
        check_value(cv, "cv", Annotated[int, Range(2)])
        if groups is not None:
            raise ValueError(
                "groups needs a splitter that reads them, such as cv=GroupKFold()."
            )
        strata = strata_of(y, getattr(innermost(estimator), "label_names", None))
        rng = np.random.default_rng(draw_seed(random_state))
        cv = list(stratified_folds(strata, lineage_of(X, y), int(cv), rng))
    errors, by_token = list[LabelError](), are_sequences(y)
    if not (by_character := is_extractor(innermost(estimator))):
        require_probabilities(estimator)
    for model, rows in fit_folds(estimator, X, y, cv=cv, groups=groups, n_jobs=n_jobs):
        if by_character:
            errors += _span_errors(model, X, y, rows)
            continue
        if neighbor_weight and not by_token and not are_pairs(X):
            train = np.setdiff1d(np.arange(len(y)), rows)
            seen = _safe_indexing(X, train), _safe_indexing(y, train)
            model = _WithNeighbors(model, *seen, neighbor_weight)
        errors += _errors(model, X, y, rows, by_token)
    return sorted(errors, key=lambda error: (error.probability, error.row))


def _errors(
    model: Any, X: Any, y: Any, rows: Array, by_token: bool, known: Collection[Any] = ()
) -> Iterator[LabelError]:
    """A `known` label that the model lacks has probability zero, where any other is skipped."""
    scores = score_labels(model, X, y, rows)
    offsets, given, probabilities, suggested, _ = scores
    for i in np.flatnonzero(np.isnan(probabilities)):
        probabilities[i] = 0 if given[i] in known else np.nan
    for i in np.flatnonzero(scores.alternative_probability > probabilities):
        s = np.searchsorted(offsets, i, side="right") - 1
        row, token = int(rows[s]), int(i - offsets[s]) if by_token else None
        yield LabelError(row, token, given[i], suggested[i], float(probabilities[i]))


def _span_errors(model: Any, X: Any, y: Any, rows: Array) -> Iterable[LabelError]:
    """Those of an extractor's taggers: for each token, the likeliest among its layers."""
    extractor, texts = unwrap(model, _safe_indexing(X, rows))
    tokens, offsets, layers = extractor.align(texts, _safe_indexing(y, rows))
    taggers, every = (
        [extractor.tagger_, *extractor.inner_taggers_],
        np.arange(len(rows)),
    )
    known = {tag for tagger in taggers for tag in tagger.classes_}
    errors = [
        error._replace(
            row=int(rows[error.row]), token=offsets[error.row][error.token][0]
        )
        for tagger, tags in zip(taggers, layers, strict=True)
        for error in _errors(tagger, tokens, tags, every, True, known)
    ]
    errors.sort(key=lambda error: -error.probability)
    return {error[:2]: error for error in errors}.values()
