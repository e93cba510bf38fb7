"""The base of everything that a fitted model is made of."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from .._compute import Array


@dataclass(eq=False, repr=False)
class Record:
    """A dataclass whose fields are arrays, plain values or other records.

    Only the fields are pickled and saved, so their names are part of the file format.
    Whatever can be derived from them belongs in a ``cached_property``.
    """

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__init__(**state)  # type: ignore[misc]
        if not self._is_consistent():
            raise ValueError(
                f"the arrays of a {type(self).__name__} do not fit together"
            )

    def _is_consistent(self) -> bool:
        """Whether kernels, which check no bounds, can safely index the loaded arrays."""
        return True


def are_offsets(offsets: Array, total: int, least: int = 0) -> bool:
    """Whether these cut `total` items into runs of at least `least`."""
    return (
        offsets[0] == 0
        and offsets[-1] == total
        and bool((np.diff(offsets) >= least).all())
    )
