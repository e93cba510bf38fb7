"""What a model makes of labels that it was not trained on."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import cross_validate
from sklearn.utils import _safe_indexing

from .._data import Lineage, check_labels, encode_classes, ragged
from .._utils import Array, offsets_of
from ._samples import are_sequences


def fit_folds(
    estimator: Any, X: Any, y: Any, **options: Any
) -> list[tuple[Any, Array]]:
    """Each fold's model, and the rows that it did not see. `options` are cross_validate's."""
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


def deal(
    strata: Array, lineage: Lineage, n_splits: int, rng: np.random.Generator
) -> Iterator[tuple[Array, Array]]:
    """Shuffled folds that share out each stratum, however small. Copies follow their original."""
    order = rng.permutation(lineage.originals())
    order = order[np.argsort(strata[order], kind="stable")]
    for fold in range(min(n_splits, len(order))):
        rest = lineage.unrelated(order[fold::n_splits])
        yield rest, np.delete(np.arange(len(strata)), rest)


class Verdict(NamedTuple):
    """For each text, or each token: sample s is ``offsets[s]:offsets[s + 1]``."""

    offsets: Array
    given: Array
    #: The probability of the given label; NaN if there is none, or the model never saw it.
    support: Array
    #: The most probable other label, and its probability.
    rival: Array
    rival_support: Array

    @property
    def labelled(self) -> Array:
        """Whether a label is given."""
        return np.array([label is not None for label in self.given], bool)


def require_probabilities(model: Any) -> None:
    """Refuse a model that `judge` could not read."""
    if not hasattr(model, "predict_proba"):
        raise TypeError(
            f"{type(model).__name__} has no predict_proba. Pass a tagger, or a classifier that "
            "has one; CalibratedClassifierCV adds it."
        )


def judge(model: Any, X: Any, y: Any, rows: Array) -> Verdict:
    """A fitted model's view of the labels in these rows."""
    chances = model.predict_proba(_safe_indexing(X, rows))
    part = _safe_indexing(y, rows)
    if are_sequences(y):
        offsets = offsets_of(list(map(len, chances)))
        labels, chances = check_labels(part, like=("X", offsets)), np.vstack(chances)
        values, codes = labels.values, labels.codes
    else:
        classes, codes = encode_classes(part, len(rows))
        values, offsets = classes.tolist(), np.arange(len(rows) + 1)
    known, every = np.asarray(model.classes_).tolist(), np.arange(len(codes))
    index = {label: c for c, label in enumerate(known)}
    columns = np.array([*(index.get(value, -1) for value in values), -1])[codes]
    chances = np.pad(chances, [(0, 0), (0, 1)], constant_values=np.nan)
    support = chances[every, columns]
    chances[every, columns] = 0
    rivals = chances[:, :-1].argmax(axis=1)
    return Verdict(
        offsets, ragged([*values, None])[codes], support, ragged(known)[rivals],
        chances[every, rivals],
    )  # fmt: skip


def any_in_sample(flags: Array, offsets: Array) -> Array:
    """For each sample, whether this is true of its text, or of any of its tokens."""
    return np.diff(offsets_of(flags)[offsets]) > 0
