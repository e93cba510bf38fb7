"""Masks: zero for an allowed state, and minus infinity for the others."""

from typing import Any

import numpy as np

from .._utils import Array
from ._scores import pad


def as_mask(allowed: Array) -> Array:
    """Zero where true; minus infinity where false, and in the padding."""
    return pad(np.where(allowed, np.float32(0), np.float32(-np.inf)))


class Masks:
    """A table with a mask for each state, then for each class, and last for all states.

    It is indexed like an array, but makes only the rows that are asked for: with thousands of
    states the whole would take hundreds of megabytes.
    """

    def __init__(self, state_class: Array, n_classes: int) -> None:
        self._states = np.arange(len(state_class))
        self._class_rows = len(state_class) + state_class
        self._rows = np.arange(len(state_class) + n_classes + 1)

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: Any) -> Array:
        rows, *columns = index if isinstance(index, tuple) else (index,)
        rows = self._rows[rows][..., None]
        allowed = (rows == self._states) | (rows == self._class_rows)
        return as_mask(allowed | (rows == len(self) - 1))[..., *columns]
