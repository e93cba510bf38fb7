"""Sparse weights, laid out for fast scoring.

An attribute with weights for many states gets a padded row, which is added as whole
vectors. The other attributes' weights, the *singles*, follow the rows. All are in one flat
buffer, and their gradient has the same layout.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._features import SparseRows
from .._utils import (
    LANES,
    Array,
    aligned_empty,
    inline_kernel,
    kernel,
    padded_width,
    simd,
)

fma, load, prefetch, store = simd.fma, simd.load, simd.prefetch, simd.store

#: The most vectors of a row that are summed at once.
_SPAN = 3
#: Most weights are not in the cache, so they are fetched this many attributes ahead.
_AHEAD = np.uint64(48)
_ALL_ONES = np.empty(0, np.float32)
_HEAD = np.dtype(
    [("position", "u4"), ("is_row", "u1"), ("count", "u1"), ("state", "u2")]
)


class DesignMatrix(NamedTuple):
    """The attributes of some tokens, as positions in a layout's buffer.

    Token t adds the rows at ``rows[bounds[t, 0]:bounds[t + 1, 0]]``, and the second column
    bounds its `singles`. Each line of those is a cell of the flat emissions and the position of a
    weight to add there, so that one loop can serve all tokens, with no branch to mispredict. The
    values are empty if all are one.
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
        max_singles = min(3 * self.width // (2 * LANES), 32)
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
            np.empty((len(rows.starts), 2), np.uint32),
            np.empty(n_rows + 1, np.uint32),
            np.zeros(n_rows + 1, np.float32) if weighted else _ALL_ONES,
            np.empty((n_singles + 1, 2), np.uint32),
            np.zeros(n_singles + 1, np.float32) if weighted else _ALL_ONES,
        )
        _arrange(rows.starts, values, heads, self._states, self.width, *design)
        return design

    def score(self, design: DesignMatrix, buffer: Array) -> Array:
        """Each token's emissions."""
        emissions = aligned_empty(len(design.bounds) - 1, self.width)
        _score(*design, buffer, self._padding, emissions.ravel())
        return emissions

    def accumulate(
        self, design: DesignMatrix, gradient: Array, buffer: Array, floor: float = 0.0
    ) -> None:
        """The transpose of `score`: add each token's gradient to its features.

        Given a `floor`, the `gradient` is first thinned in place: where a token's is much smaller,
        it is usually left out, and otherwise scaled up to make good for that.
        """
        found = np.empty((gradient.size // LANES + 2, 2), np.uint32)
        found = found[: _thin(gradient, floor * LANES / self.width, found) + 2]
        _accumulate(*design, gradient.ravel(), self.width, found, buffer)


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
    bounds[0, 0] = bounds[0, 1] = 0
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
        bounds[t + 1, 0], bounds[t + 1, 1] = r, s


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
        for b in range(0, width, _SPAN * LANES):
            # With a constant count, the compiler drops the vectors that are not used.
            if width - b == LANES:
                _sum_rows(bounds, rows, row_values, weights, padding, out, t, b, 1)
            elif width - b == 2 * LANES:
                _sum_rows(bounds, rows, row_values, weights, padding, out, t, b, 2)
            else:
                _sum_rows(bounds, rows, row_values, weights, padding, out, t, b, _SPAN)
    last = _last_line(singles)
    for i in range(np.uint64(len(singles) - 1)):
        prefetch(weights, singles[min(i + _AHEAD, last), 1])
        term = weights[singles[i, 1]]
        out[singles[i, 0]] += term * single_values[i] if len(single_values) else term


@inline_kernel
def _last_line(lines: Array) -> np.uint64:
    """The last before the spare one, if there is any. Prefetching a wrong address is harmless."""
    return np.uint64(max(len(lines) - 2, 0))


@inline_kernel
def _sum_rows(
    bounds: Array,
    rows: Array,
    values: Array,
    weights: Array,
    padding: Array,
    out: Array,
    t: int,
    b: int,
    count: int,
) -> None:
    """Set `count` vectors of token t's emissions, from column `b` on."""
    width, last = len(padding), _last_line(rows)
    c, d = b + min(1, count - 1) * LANES, b + (count - 1) * LANES
    s0, s1, s2 = load(padding, b), load(padding, c), load(padding, d)
    for i in range(bounds[t, 0], bounds[t + 1, 0]):
        value = simd.splat(values[i] if len(values) else np.float32(1))
        later = rows[min(i + _AHEAD, last)]
        for k in range(count):
            prefetch(weights, later + b + k * LANES)
        s0 = fma(load(weights, rows[i] + b), value, s0)
        s1 = fma(load(weights, rows[i] + c), value, s1)
        s2 = fma(load(weights, rows[i] + d), value, s2)
    store(out, t * width + b, s0)
    if count > 1:
        store(out, t * width + c, s1)
    if count > 2:
        store(out, t * width + d, s2)


@kernel
def _thin(gradient: Array, floor: float, found: Array) -> int:
    """List the token and column of each vector that is kept, and count them.

    A vector whose sizes add up to a share of `floor` is kept at that share of the tokens, divided
    by it. Dropping all would bias the sum: in sparse labels, thousands lean the same way.
    Two lines of zeros follow the list, for `_accumulate` to look ahead to.
    """
    width, count, zero = gradient.shape[1], np.uint64(0), simd.splat(0.0)
    limit, draw = np.float32(floor), np.uint32(0)
    for t in range(len(gradient)):
        # Steps of the golden ratio spread evenly, and are the same in each iteration.
        draw = np.uint32(draw + np.uint32(0x9E3779B9))
        bar = limit * np.float32(draw) * np.float32(2.0**-32)
        for b in range(0, width, LANES):
            vector = load(gradient, t * width + b)
            size = simd.total(simd.maximum(vector, zero - vector))
            sizes = simd.splat(size)
            scaled = vector * simd.maximum(simd.splat(limit / size), simd.splat(1.0))
            kept = simd.where_greater(sizes, simd.splat(bar), scaled, zero)
            store(gradient, t * width + b, kept)
            found[count, 0], found[count, 1] = t, b
            count += np.uint64(size > bar)
    for n in range(np.int64(count), np.int64(count) + 2):
        found[n, 0] = found[n, 1] = 0
    return np.int64(count)  # type: ignore[return-value]


@kernel
def _accumulate(
    bounds: Array,
    rows: Array,
    row_values: Array,
    singles: Array,
    single_values: Array,
    gradient: Array,
    width: int,
    found: Array,
    out: Array,
) -> None:
    last, last_single = _last_line(rows), _last_line(singles)
    for n in range(len(found) - 2):
        t, b = np.int64(found[n, 0]), np.int64(found[n, 1])
        later, next_row = found[n + 2, 0], np.uint64(bounds[found[n + 1, 0], 0])
        for k in range(3):
            prefetch(rows, bounds[later, 0] + k * LANES)
            prefetch(singles, 2 * bounds[later, 1] + k * LANES)
        next_single = np.uint64(bounds[later, 1])
        vector, next_b = load(gradient, t * width + b), found[n + 1, 1]
        for i in range(bounds[t, 0], bounds[t + 1, 0]):
            prefetch(out, rows[min(next_row, last)] + next_b)
            next_row += np.uint64(1)
            value = simd.splat(row_values[i] if len(row_values) else np.float32(1))
            store(out, rows[i] + b, fma(vector, value, load(out, rows[i] + b)))
        if n == 0 or found[n - 1, 0] != t:
            for i in range(bounds[t, 1], bounds[t + 1, 1]):
                prefetch(out, singles[min(next_single, last_single), 1])
                next_single += np.uint64(1)
                term = gradient[singles[i, 0]]
                out[singles[i, 1]] += (
                    term * single_values[i] if len(single_values) else term
                )
