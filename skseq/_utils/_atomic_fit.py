"""Fitting whole or not at all."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def atomic_fit[Estimator](estimator: Estimator) -> Iterator[Estimator]:
    """A shallow copy to fit. The estimator takes its attributes over only if nothing fails."""
    draft = copy.copy(estimator)
    yield draft
    vars(estimator).update(vars(draft))
