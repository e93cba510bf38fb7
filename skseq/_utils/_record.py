"""The base class of a fitted model's parts."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from ._arrays import Array


@dataclass(eq=False, repr=False)
class Record:
    """A dataclass whose fields are arrays, plain values or other records.

    Only the fields are pickled and saved; `io._storage._table` lists them with their types.
    Whatever can be derived from them belongs in a ``cached_property``. A constant that
    affects the scores is a field with a default, so that a saved model keeps its own.
    """

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__init__(**state)  # type: ignore[misc]

    def _is_consistent(self) -> bool:
        """Whether loaded fields, each of the right type, fit together.

        Kernels check no bounds, so they rely on this.
        """
        return True


def are_offsets(offsets: Array, total: int, min_length: int = 0) -> bool:
    """Whether these cut `total` items into runs of at least `min_length`."""
    return (
        len(offsets) > 0
        and offsets[0] == 0
        and offsets[-1] == total
        and are_indices(offsets, total + 1)  # or a difference could overflow
        and bool((np.diff(offsets) >= min_length).all())
    )


def are_indices(indices: Array, size: int) -> bool:
    """Whether each is from zero up to, but not including, `size`."""
    return not indices.size or bool(indices.min() >= 0 and int(indices.max()) < size)
