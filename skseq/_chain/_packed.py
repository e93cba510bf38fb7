"""A matrix of transitions, packed by vectors of columns.

A tag scheme forbids most transitions, so only the vectors with a legal one are *listed*.
With thousands of states, nearly all legal transitions are never seen, and their score depends
on one of their states alone. Those are a `Background`, and are not listed either.
"""

from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

import numpy as np

from .._utils import (
    LANES,
    Array,
    aligned_empty,
    inline_kernel,
    kernel,
    offsets_of,
    padded_width,
    simd,
)

fma, load, spread, store = simd.fma, simd.load, simd.spread, simd.store

#: Kernels take this many listed vectors, or this many rows of weights, at a time.
GROUP = 4
#: Rows of a dense matrix that are handled at a time, to keep the temporaries small.
SLAB = 4 * LANES


class Background(NamedTuple):
    """The cells that are not listed: a term for the row, combined with one for the column.

    Subtracting the listed rows from the sum of all would cancel badly. So each vector of columns
    has masks that pick its other rows, or at once all `LANES` rows of a vector with none listed.
    """

    #: (2, W): the terms of the rows and of the columns.
    terms: Array
    #: Vector v of the columns has the masks ``bounds[v]:bounds[v + 1]``.
    bounds: Array
    #: Where each mask applies, among W rows and then their W / LANES totals.
    places: Array
    masks: Array


class Packed(NamedTuple):
    """Scores, or their exponentials."""

    #: Vector v of the columns has the lines ``bounds[v, 0]:bounds[v, 1]``. Filler, which forbids,
    #: rounds their number up to a multiple of `GROUP`.
    bounds: Array
    #: The row of each line.
    rows: Array
    #: (n_lines, LANES)
    values: Array
    #: (K, W / LANES): the line of each vector. Line 0 is filler, for those that are not listed.
    lines: Array
    background: Background | None

    def columns(self) -> Array:
        """The column of each value."""
        vectors = self.bounds[1:, 0].searchsorted(np.arange(len(self.rows)), "right")
        return vectors[:, None] * LANES + np.arange(LANES)

    def positions(self, rows: Array, columns: Array) -> Array:
        """Where these listed cells are in the flat values."""
        return self.lines[rows, columns // LANES] * np.intp(LANES) + columns % LANES

    def unpack(self) -> Array:
        """The scores, (K, W)."""
        out = aligned_empty(*self.lines.shape, LANES)
        return self._fill(out, lambda scores: scores)

    def legal(self) -> Array:
        """Whether each score is above minus infinity, (K, W)."""
        out = np.empty((*self.lines.shape, LANES), bool)
        return self._fill(out, lambda scores: scores > -np.inf)

    def _fill(self, out: Array, convert: Callable[[Array], Array]) -> Array:
        for first in range(0, len(out), SLAB):
            lines = self.lines[first : first + SLAB]
            if self.background is None:
                scores = self.values[lines]
            else:
                of_rows, of_columns = self.background.terms
                of_rows = of_rows[first : first + len(lines), None, None]
                scores = of_rows + of_columns.reshape(-1, LANES)
                scores[lines > 0] = self.values[lines[lines > 0]]
            out[first : first + SLAB] = convert(scores)
        return out.reshape(len(out), -1)

    def largest(self) -> float:
        """A bound on the scores, which is finite."""
        top = float(self.values.max())
        if self.background is not None:
            top = max(top, float(self.background.terms.max(axis=1).sum()))
        return top if top > -np.inf else 0.0

    def exp(self, shift: float) -> "Packed":
        """``exp(scores - shift)``."""
        if (background := self.background) is not None:
            top = background.terms[1].max()
            terms = _exp(background.terms, np.array([[shift - top], [top]]))
            background = background._replace(terms=terms)
        return self._replace(values=_exp(self.values, shift), background=background)


def _exp(scores: Array, shift: Array | float) -> Array:
    out, scores = aligned_empty(*scores.shape), scores - np.float64(shift)
    scores[scores <= simd.EXP_FLOOR] = -np.inf
    return np.exp(scores, out=out, casting="same_kind")


def pack(scores: Array, listed: Array, terms: Array | None) -> Packed:
    """Pack the vectors of `scores`, (K, K), that are `listed`, (W / LANES, K)."""
    counts, n_states = listed.sum(axis=1), len(scores)
    starts = GROUP + offsets_of(-(-counts // GROUP) * GROUP)
    vectors, rows = np.nonzero(listed)
    own = np.arange(len(rows)) + (starts - offsets_of(counts))[vectors]
    packed = Packed(
        np.column_stack([starts[:-1], starts[:-1] + counts]),
        np.zeros(starts[-1], np.uint32),
        aligned_empty(starts[-1], LANES),
        np.zeros((n_states, len(listed)), np.uint32),
        None if terms is None else _background(listed, terms),
    )
    packed.rows[own], packed.lines[rows, vectors] = rows, own
    packed.values.fill(-np.inf)
    for v, (first, stop) in enumerate(packed.bounds.tolist()):
        values = scores[packed.rows[first:stop], v * LANES : (v + 1) * LANES]
        packed.values[first:stop, : values.shape[1]] = values
    return packed


def _background(listed: Array, terms: Array) -> Background:
    (n_vectors, n_states), width = listed.shape, terms.shape[1]
    has_row, has_column = terms > -np.inf
    masks = np.zeros((n_vectors, width + padded_width(n_vectors)), bool)
    masks[:, :n_states] = has_row[:n_states] & ~listed
    masks[~has_column.reshape(-1, LANES).any(axis=1)] = False
    are_whole = ~any_in_vector(masks[:, :width] != has_row)
    masks[:, width : width + n_vectors] = are_whole & any_in_vector(has_row[None])
    vectors = masks.reshape(n_vectors, -1, LANES)
    vectors[:, :n_vectors][are_whole] = False
    used = any_in_vector(masks)
    places = np.nonzero(used)[1].astype(np.uint32) * np.uint32(LANES)
    bounds = offsets_of(used.sum(axis=1))
    return Background(terms, bounds, places, vectors[used].astype(np.float32))


def any_in_vector(flags: Array) -> Array:
    """Whether each vector along the last axis has a flag set."""
    words = flags.view(np.uint64).reshape(*flags.shape[:-1], -1, LANES // 8)
    return reduce(np.bitwise_or, np.moveaxis(words, -1, 0)) != 0


@inline_kernel
def _unlisted(background: Background | None, row: int, b: int) -> simd.Vector:
    if background is None:
        return simd.splat(-np.inf)
    terms = background.terms
    return spread(terms, row) + load(terms, terms.shape[1] + b)


@inline_kernel
def scores_at(packed: Packed, row: int, b: int) -> simd.Vector:
    """The vector of scores at this row and column."""
    line = packed.lines[np.uint64(row), np.uint64(b) // np.uint64(LANES)]
    if has_background(packed.background) and line == 0:
        return _unlisted(packed.background, row, b)
    return load(packed.values, line * LANES)


@inline_kernel
def has_background(background: Background | None) -> bool:
    """Known when a kernel is compiled, so that its branches cost nothing."""
    return background is not None


@inline_kernel
def position(packed: Packed, row: int, column: int) -> np.uint64:
    """Where a cell is in the flat values; below `LANES` if it is not listed."""
    j, lanes = np.uint64(column), np.uint64(LANES)
    return packed.lines[np.uint64(row), j // lanes] * lanes + j % lanes


@inline_kernel
def value_at(packed: Packed, row: int, column: int, are_scores: bool) -> float:
    """One cell."""
    at, lanes = position(packed, row, column), np.uint64(LANES)
    listed = packed.values[at // lanes, at % lanes]
    if at >= lanes:
        return listed
    return _unlisted_value(packed.background, row, column, are_scores, listed)


@inline_kernel
def _unlisted_value(
    background: Background | None, row: int, column: int, are_scores: bool, zero: float
) -> float:
    if background is None:
        return zero
    a, b = background.terms[0, row], background.terms[1, column]
    return a + b if are_scores else a * b


@inline_kernel
def multiply(
    weights: Array, rows: tuple[int, int, int, int], factors: Packed, out: Array
) -> None:
    """``out[:4] = weights[rows] @ factors``; `out` has two more rows, for scratch.

    The four products share each load of the matrix, and the CPU overlaps their sums.
    """
    width = out.shape[1]
    r0, r1, r2, r3 = rows[0] * width, rows[1] * width, rows[2] * width, rows[3] * width
    for v in range(len(factors.bounds)):
        s0 = s1 = s2 = s3 = simd.splat(0.0)
        for line in range(factors.bounds[v, 0], factors.bounds[v, 1]):
            i = np.int64(factors.rows[np.uint64(line)])
            vector = load(factors.values, line * LANES)
            s0 = fma(spread(weights, r0 + i), vector, s0)
            s1 = fma(spread(weights, r1 + i), vector, s1)
            s2 = fma(spread(weights, r2 + i), vector, s2)
            s3 = fma(spread(weights, r3 + i), vector, s3)
        store(out, v * LANES, s0)
        store(out, v * LANES + width, s1)
        store(out, v * LANES + 2 * width, s2)
        store(out, v * LANES + 3 * width, s3)
    for k in range(GROUP if has_background(factors.background) else 0):
        add_background(factors.background, weights, rows[k], out, k, GROUP, False)


@inline_kernel
def add_background(
    background: Background | None,
    weights: Array,
    row: int,
    out: Array,
    out_row: int,
    scratch_row: int,
    are_scores: bool,
) -> None:
    """``out[out_row] += weights[row] @ background``; for scores, with max and plus.

    Two rows of `out`, from `scratch_row`, are overwritten.
    """
    if background is not None:
        rows = row * out.shape[1], out_row * out.shape[1]
        _add_background(background, weights, rows, out, scratch_row, are_scores)


@kernel
def _add_background(
    background: Background,
    weights: Array,
    starts: tuple[int, int],
    out: Array,
    scratch_row: int,
    are_scores: bool,
) -> None:
    terms, bounds, places, masks = background
    width = out.shape[1]
    scratch, zero = scratch_row * width, simd.splat(-np.inf if are_scores else 0.0)
    for v in range(width // LANES):
        a, b = load(weights, starts[0] + v * LANES), load(terms, v * LANES)
        vector = a + b if are_scores else a * b
        store(out, scratch + v * LANES, vector)
        total = simd.largest(vector) if are_scores else simd.total(vector)
        out[scratch_row + 1, v] = total
    for v in range(width // LANES):
        if bounds[v] == bounds[v + 1]:
            continue
        rest = zero
        for m in range(bounds[v], bounds[v + 1]):
            vector, mask = load(out, scratch + places[m]), load(masks, m * LANES)
            vector = simd.where_greater(mask, simd.splat(0.0), vector, zero)
            rest = simd.maximum(rest, vector) if are_scores else rest + vector
        at = starts[1] + v * LANES
        old, own = load(out, at), load(terms, width + v * LANES)
        if are_scores:
            store(out, at, simd.maximum(old, simd.splat(simd.largest(rest)) + own))
        else:
            store(out, at, fma(simd.splat(simd.total(rest)), own, old))
