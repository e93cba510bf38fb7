"""Encoded data on a network's device. A step sends only the positions that it reads."""

from typing import NamedTuple

import numpy as np
from torch import Tensor

from .._utils import Array, take_runs
from ._device import to_device


def take(source: Tensor, indices: Array) -> Tensor:
    """The rows at these indices, which are on the host and may have any shape."""
    rows = source.index_select(0, to_device(indices.ravel(), source))
    return rows if indices.ndim == 1 else rows.unflatten(0, indices.shape)


def padded_runs(starts: Array, lengths: Array) -> tuple[Array, Array]:
    """The positions of runs as a table, padded with each one's last, and which cells are real."""
    steps, sizes = np.arange(lengths.max()), lengths[:, None]
    return starts[:, None] + np.minimum(steps, sizes - 1), steps < sizes


class PlacedRows(NamedTuple):
    """Row r has ``ids[starts[r]:starts[r + 1]]``. Without `values`, all are one."""

    starts: Array
    ids: Tensor
    values: Tensor | None

    @classmethod
    def of(
        cls, starts: Array, ids: Array, values: Array | None, like: Tensor
    ) -> "PlacedRows":
        """Copy to the device of `like`."""
        placed = None if values is None else to_device(values, like)
        return cls(starts, to_device(ids.astype(np.int64), like), placed)

    def take(self, chosen: Array) -> "PlacedRows":
        """The rows at these indices."""
        cells, starts = take_runs(self.starts, chosen)
        at = to_device(cells, self.ids)
        values = None if self.values is None else self.values.index_select(0, at)
        return PlacedRows(starts, self.ids.index_select(0, at), values)
