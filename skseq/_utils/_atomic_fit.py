"""Fitting that leaves the estimator unchanged if it fails."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def atomic_fit[Estimator](estimator: Estimator) -> Iterator[Estimator]:
    """A shallow copy to fit. On success, its attributes are copied to the estimator."""
    draft = copy.copy(estimator)
    yield draft
    vars(estimator).update(vars(draft))
