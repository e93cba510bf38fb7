"""Sparse weights, laid out for fast scoring.

An attribute with weights for many states gets a padded row, which is added as whole
vectors. The other attributes' weights, the *singles*, follow the rows. All are in one flat
buffer, and their gradient has the same layout.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._features import SparseRows
from .._utils import LANES, Array, aligned_empty, kernel, padded_width, simd

_HEAD = np.dtype(
    [("position", "u4"), ("is_row", "u1"), ("count", "u1"), ("state", "u2")]
)


class DesignMatrix(NamedTuple):
    """The attributes of some tokens, as positions in a layout's buffer.

    Token t adds the rows at ``rows[bounds[t]:bounds[t + 1]]``. Each line of `singles`
    is a cell of the flat emissions and the position of a weight to add there: one list for
    all tokens, so that its loop has no branch to mispredict. The values are empty if
    all are one.
    """

    bounds: Array
    rows: Array
    row_values: Array
    singles: Array
    single_values: Array

    def map_values(self, function: Callable[[Array], Array]) -> "DesignMatrix":
        """Apply a function to the values. It must map 1 to 1, since ones may be implicit."""
        return self._replace(
            row_values=function(self.row_values),
            single_values=function(self.single_values),
        )


class Layout:
    """The position of each feature in a buffer.

    Attribute a has the features ``starts[a]:starts[a + 1]``, of those `states`.
    """

    def __init__(self, starts: Array, states: Array, n_states: int) -> None:
        self.width = padded_width(n_states)
        self._padding = np.zeros(self.width, np.float32)
        self._padding[n_states:] = -np.inf
        counts = np.diff(starts)
        max_singles = min(self.width // LANES, 32)
        n_dense = int(np.count_nonzero(counts > max_singles)) * self.width
        n_singles = int(counts.sum(where=counts <= max_singles))
        self.size = padded_width(n_dense + n_singles)
        if self.size >= 2**32:
            raise ValueError(
                f"{len(states):,} features are too many. Raise min_freq, leave "
                "all_possible_states off, or use fewer templates."
            )
        #: The position of each feature.
        self.positions = np.empty(len(states), np.uint32)
        # For each attribute, and last for an unknown one: its first position, whether that
        # is a row, how many singles it has, and the state of the first.
        self._heads = np.zeros(len(starts), _HEAD)
        self._states = np.zeros(self.size, np.uint16)
        _place(
            starts, states, self.width, max_singles, n_dense,
            self.positions, self._heads, self._states,
        )  # fmt: skip

    def buffer(self, weights: Array) -> Array:
        """A buffer that holds these weights."""
        buffer = aligned_empty(self.size)
        buffer.fill(0)
        buffer[self.positions] = weights
        return buffer

    def arrange(self, rows: SparseRows) -> DesignMatrix:
        """Sort attributes into rows and singles, leaving out what has no weight."""
        heads = np.empty(len(rows.ids), _HEAD)
        ids, values = rows.ids, rows.values
        n_rows, n_singles, weighted = _find_heads(ids, values, self._heads, heads)
        design = DesignMatrix(
            np.empty(len(rows.starts), np.uint32),
            np.empty(n_rows + 1, np.uint32),
            np.zeros(weighted * (n_rows + 1), np.float32),
            np.empty((n_singles + 1, 2), np.uint32),
            np.zeros(weighted * (n_singles + 1), np.float32),
        )
        _arrange(rows.starts, values, heads, self._states, self.width, *design)
        return design

    def score(self, design: DesignMatrix, buffer: Array) -> Array:
        """Each token's emissions."""
        emissions = aligned_empty(len(design.bounds) - 1, self.width)
        _score(*design, buffer, self._padding, emissions.ravel())
        return emissions

    def accumulate(self, design: DesignMatrix, gradient: Array, buffer: Array) -> None:
        """The transpose of `score`: add each token's gradient to its features."""
        _accumulate(*design, gradient.ravel(), self.width, buffer)


@kernel
def _place(
    starts: Array,
    states: Array,
    width: int,
    max_singles: int,
    n_dense: int,
    positions: Array,
    heads: Array,
    single_states: Array,
) -> None:
    row, single = 0, n_dense
    for a in range(len(starts) - 1):
        first, stop, head = starts[a], starts[a + 1], heads[a]
        if stop - first > max_singles:
            head["position"], head["is_row"] = row, 1
            for f in range(first, stop):
                positions[f] = row + states[f]
            row += width
        elif stop > first:
            head["position"] = single
            head["count"] = stop - first
            head["state"] = states[first]
            for f in range(first, stop):
                positions[f], single_states[single] = single, states[f]
                single += 1


@kernel
def _find_heads(
    ids: Array, values: Array, known: Array, heads: Array
) -> tuple[int, int, bool]:
    """Return how many rows and singles there are, and whether any value is not 0 or 1."""
    n_rows, n_singles, weighted = 0, 0, False
    for i in range(len(ids)):
        heads[i] = known[ids[i] if not len(values) or values[i] else -1]
        n_rows += heads[i]["is_row"]
        n_singles += heads[i]["count"]
    for i in range(len(values)):
        weighted |= (values[i] != 0) & (values[i] != 1)
    return n_rows, n_singles, weighted


@kernel
def _arrange(
    starts: Array,
    values: Array,
    heads: Array,
    states: Array,
    width: int,
    bounds: Array,
    rows: Array,
    row_values: Array,
    singles: Array,
    single_values: Array,
) -> None:
    r = s = np.uint64(0)
    bounds[0] = 0
    for t in range(len(starts) - 1):
        for i in range(np.uint64(starts[t]), np.uint64(starts[t + 1])):
            # Write to both lists and advance in the right one, rather than branch. That
            # is why each list has a spare line at its end.
            head = heads[i]
            rows[r] = singles[s, 1] = head["position"]
            singles[s, 0] = t * width + head["state"]
            if len(row_values):
                row_values[r] = single_values[s] = values[i]
            k = np.uint64(1)
            while k < head["count"]:
                singles[s + k, 0] = t * width + states[head["position"] + k]
                singles[s + k, 1] = head["position"] + k
                if len(row_values):
                    single_values[s + k] = values[i]
                k += np.uint64(1)
            r += head["is_row"]
            s += head["count"]
        bounds[t + 1] = r


@kernel
def _score(
    bounds: Array,
    rows: Array,
    row_values: Array,
    singles: Array,
    single_values: Array,
    weights: Array,
    padding: Array,
    out: Array,
) -> None:
    width = len(padding)
    for t in range(len(bounds) - 1):
        # Two vectors at once, or the last one twice.
        for b in range(0, width, 2 * LANES):
            c = min(b + LANES, width - LANES)
            left, right = simd.load(padding, b), simd.load(padding, c)
            for i in range(bounds[t], bounds[t + 1]):
                value = simd.splat(row_values[i] if len(row_values) else np.float32(1))
                left = simd.fma(simd.load(weights, rows[i] + b), value, left)
                right = simd.fma(simd.load(weights, rows[i] + c), value, right)
            simd.store(out, t * width + b, left)
            simd.store(out, t * width + c, right)
    for i in range(len(singles) - 1):
        term = weights[singles[i, 1]]
        out[singles[i, 0]] += term * single_values[i] if len(single_values) else term


@kernel
def _accumulate(
    bounds: Array,
    rows: Array,
    row_values: Array,
    singles: Array,
    single_values: Array,
    gradient: Array,
    width: int,
    out: Array,
) -> None:
    for t in range(len(bounds) - 1):
        for b in range(0, width, 2 * LANES):
            c = min(b + LANES, width - LANES)
            left = simd.load(gradient, t * width + b)
            right = simd.load(gradient, t * width + c)
            for i in range(bounds[t], bounds[t + 1]):
                value = simd.splat(row_values[i] if len(row_values) else np.float32(1))
                row = np.int64(rows[i])
                old_left, old_right = simd.load(out, row + b), simd.load(out, row + c)
                simd.store(out, row + b, simd.fma(left, value, old_left))
                simd.store(out, row + c, simd.fma(right, value, old_right))
    for i in range(len(singles) - 1):
        term = gradient[singles[i, 0]]
        out[singles[i, 1]] += term * single_values[i] if len(single_values) else term
