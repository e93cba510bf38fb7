"""Out-of-fold predictions."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import _safe_indexing

from .._data import Lineage, check_labels, encode_classes, ragged
from .._utils import Array, offsets_of
from ._samples import are_sequences


def fit_folds(
    estimator: Any, X: Any, y: Any, **options: Any
) -> list[tuple[Any, Array]]:
    """Each fold's model and test rows. The `options` are for ``cross_validate``."""
    from sklearn.model_selection import cross_validate  # too slow for `import skseq`

    folds = cross_validate(
        estimator, X, y, scoring=_no_score, error_score="raise", return_estimator=True,
        return_indices=True, **options,
    )  # fmt: skip
    tests = folds["indices"]["test"]
    if not np.array_equal(np.sort(np.concatenate(tests)), np.arange(len(y))):
        raise ValueError(
            "cv must put each sample in exactly one test fold, as KFold does."
        )
    return list(zip(folds["estimator"], tests, strict=True))


def _no_score(estimator: Any, X: Any, y: Any) -> float:
    return 0.0


def stratified_folds(
    strata: Array, lineage: Lineage, n_splits: int, rng: np.random.Generator
) -> Iterator[tuple[Array, Array]]:
    """Shuffled (train, test) rows, for strata of any size. Copies stay with their original."""
    order = rng.permutation(lineage.originals())
    order = order[np.argsort(strata[order], kind="stable")]
    for fold in range(min(n_splits, len(order))):
        train = lineage.unrelated(order[fold::n_splits])
        yield train, np.delete(np.arange(len(strata)), train)


class LabelScores(NamedTuple):
    """Arrays over texts, or over tokens: sample s is ``offsets[s]:offsets[s + 1]``."""

    offsets: Array
    given: Array
    #: NaN if no label is given, or the model never saw it.
    given_probability: Array
    #: The most probable of the other labels.
    alternative: Array
    alternative_probability: Array

    @property
    def labelled(self) -> Array:
        """Whether a label is given."""
        return np.array([label is not None for label in self.given], bool)


def require_probabilities(model: Any) -> None:
    """Refuse a model that `score_labels` could not read."""
    if not hasattr(model, "predict_proba"):
        raise TypeError(
            f"{type(model).__name__} has no predict_proba. Pass a tagger, or a classifier that "
            "has one; CalibratedClassifierCV adds it."
        )


def score_labels(model: Any, X: Any, y: Any, rows: Array) -> LabelScores:
    """How probable a fitted model finds the labels of these rows."""
    probabilities = model.predict_proba(_safe_indexing(X, rows))
    part = _safe_indexing(y, rows)
    if are_sequences(y):
        offsets = offsets_of(list(map(len, probabilities)))
        labels = check_labels(part, like=("X", offsets))
        values = labels.values
        codes = labels.codes
        probabilities = np.vstack(probabilities)
    else:
        classes, codes = encode_classes(part, len(rows))
        values, offsets = classes.tolist(), np.arange(len(rows) + 1)
    known, positions = np.asarray(model.classes_).tolist(), np.arange(len(codes))
    index = {label: c for c, label in enumerate(known)}
    columns = np.array([*(index.get(value, -1) for value in values), -1])[codes]
    probabilities = np.pad(probabilities, [(0, 0), (0, 1)], constant_values=np.nan)
    of_given = probabilities[positions, columns]
    probabilities[positions, columns] = 0
    best = probabilities[:, :-1].argmax(axis=1)
    given, alternative = ragged([*values, None])[codes], ragged(known)[best]
    return LabelScores(
        offsets, given, of_given, alternative, probabilities[positions, best]
    )
