"""The scores that do not depend on the sentence, in the forms that kernels read."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from .._utils import (
    LANES,
    Array,
    aligned_empty,
    kernel,
    padded_width,
    simd,
)
from ._packed import SLAB, Packed, any_in_vector, pack

load = simd.load

#: A background is looked for from this many states on, and used if it divides the number of
#: listed vectors by this much.
_MIN_BACKGROUND, _BACKGROUND_COST = 256, 4


def pad(scores: Array, fill: float = -np.inf) -> Array:
    """Copy to float32, with the last axis padded to whole vectors."""
    n_states = scores.shape[-1]
    padded = aligned_empty(*scores.shape[:-1], padded_width(n_states))
    padded[..., :n_states] = scores
    padded[..., n_states:] = fill
    return padded


class Chain:
    """Transition, start and end scores; minus infinity forbids.

    Attributes
    ----------
    forward, backward : Packed
        The transitions, and their transpose.
    edges : array of shape (2, W)
        The start scores and the end scores.
    learned : pair of int arrays or None
        The rows and columns of the transitions that have a gradient. None is all.
    """

    def __init__(self, transitions: Array, start: Array, end: Array) -> None:
        self.n_states = len(transitions)
        self.width = padded_width(self.n_states)
        self.edges = pad(np.stack([start, end]))
        self.learned: tuple[Array, Array] | None = None
        self._pack(transitions, use_background=True)

    def _pack(self, transitions: Array, use_background: bool) -> None:
        n_states, terms = self.n_states, None
        scores = np.asarray(transitions[:, :n_states], np.float32)
        listed = _listed(scores, None, self.learned)
        if use_background and n_states >= _MIN_BACKGROUND:
            usual = _usual_terms(scores, self.edges)
            fewer = _listed(scores, usual, self.learned)
            if _BACKGROUND_COST * fewer[0].sum() < listed[0].sum():
                listed, terms = fewer, usual
        self.forward = pack(scores, listed[0], terms)
        self.backward = pack(
            scores.T, listed[1], terms if terms is None else pad(terms[::-1])
        )

    def _with(self, **changes: Any) -> "Chain":
        """A copy with these attributes changed, and nothing cached."""
        chain = Chain.__new__(Chain)
        names = "n_states", "width", "edges", "learned", "forward", "backward"
        vars(chain).update({name: getattr(self, name) for name in names}, **changes)
        return chain

    @cached_property
    def transitions(self) -> Array:
        """The scores as an array of shape (K, W). With thousands of states it is large."""
        return self.forward.unpack()

    def legal(self) -> Array:
        """Whether each transition is allowed, (K, K)."""
        return self.forward.legal()[:, : self.n_states]

    @cached_property
    def shift(self) -> float:
        """What is subtracted from the transitions' scores to make `factors` at most one."""
        return self.forward.largest()

    @cached_property
    def factors(self) -> tuple[Packed, Packed]:
        """``exp(scores - shift)``, forward and backward."""
        return self.forward.exp(self.shift), self.backward.exp(self.shift)

    @cached_property
    def reversed(self) -> "Chain":
        """The chain that gives each path the same score when read backwards."""
        return self._with(
            forward=self.backward,
            backward=self.forward,
            edges=pad(self.edges[::-1]),
            learned=self.learned and self.learned[::-1],
        )

    def plus(self, transitions: Array) -> "Chain":
        """This chain with these scores, padded or not, added to its transitions."""
        if self.forward.background is not None:
            chain, total = self._with(), self.forward.unpack()[:, : self.n_states]
            total += transitions[:, : self.n_states]
            chain._pack(total, use_background=True)
            return chain
        (rows, columns), (back_rows, back_columns) = self._cells
        return self._adding(
            ..., transitions[rows, columns], ..., transitions[back_columns, back_rows]
        )

    @cached_property
    def _cells(self) -> list[tuple[Array, Array]]:
        """The row and column of each packed value, forward and backward; any, for padding."""
        return [
            (
                packed.rows[:, None].astype(np.intp),
                np.minimum(packed.columns(), self.n_states - 1),
            )
            for packed in (self.forward, self.backward)
        ]

    def _adding(
        self, at: Any, scores: Array, back_at: Any, back_scores: Array
    ) -> "Chain":
        def add(packed: Packed, at: Any, scores: Array) -> Packed:
            values = pad(packed.values)
            values.ravel()[at] += scores.ravel()
            return packed._replace(values=values)

        forward = add(self.forward, at, scores)
        return self._with(
            forward=forward, backward=add(self.backward, back_at, back_scores)
        )

    def learning(self, rows: Array, columns: Array) -> "Chain":
        """This chain with only these distinct, legal transitions `learned`."""
        chain = self._with(learned=(rows, columns))
        if self.forward.background is not None:
            chain._pack(self.forward.unpack(), use_background=True)
        return chain

    @cached_property
    def _positions(self) -> tuple[Array, Array]:
        """Where the `learned` transitions are, forward and backward."""
        assert self.learned is not None
        rows, columns = self.learned
        return self.forward.positions(rows, columns), self.backward.positions(
            columns, rows
        )

    def plus_learned(self, scores: Array) -> "Chain":
        """This chain with a score added to each of its `learned` transitions."""
        at, back_at = positions = self._positions
        chain = self._adding(at, scores, back_at, scores)
        chain._positions = positions
        return chain

    def counting(self) -> "Chain":
        """This chain, with every transition listed that has a gradient."""
        if self.learned is not None or self.forward.background is None:
            return self
        chain = self._with()
        chain._pack(self.forward.unpack(), use_background=False)
        return chain

    def read_counts(self, counts: Array) -> Array:
        """From the layout of `forward` to one number for each `learned` transition, or (K, W)."""
        if self.learned is not None:
            return counts.take(self._positions[0])
        counts[0] = 0
        return counts[self.forward.lines].reshape(self.n_states, self.width)

    def mix(self, transitions: Array, mixtures: Array) -> Array:
        """The transitions between mixtures of states: means over the legal transitions.

        Each column of `mixtures` has the shares of the K states in one mixture.
        """
        legal = self.legal()
        left = sparse.csr_array(mixtures.T)  # most states stay as they are
        sums, shares = (left @ (left @ a.T).T for a in (transitions * legal, legal))
        return sums / np.maximum(shares, np.float32(1e-9))


def _usual_terms(scores: Array, edges: Array) -> Array:
    """A guess at the terms of a `Background`. A wrong one only saves less.

    In a tag scheme, a state that may end a sentence may be followed by nearly any that may start
    one. Its usual score for that is the median of a sample.
    """
    terms = pad(np.where(edges[::-1] > -np.inf, 0, -np.inf))
    starts = np.flatnonzero(terms[1] == 0)
    if len(starts):
        sample = np.sort(scores[:, starts[:: len(starts) // 31 + 1]], axis=1)
        terms[0, : len(scores)] += sample[:, sample.shape[1] // 2]
    return terms


def _listed(
    scores: Array, terms: Array | None, learned: tuple[Array, Array] | None
) -> Array:
    """The vectors that are learned or differ from the background: (2, W / LANES, K).

    First those of the scores, then those of their transpose.
    """
    n_states, width = len(scores), padded_width(len(scores))
    listed = np.zeros((2, width // LANES, n_states), bool)
    for first in range(0, n_states, SLAB):
        rows = slice(first, min(first + SLAB, n_states))
        count = rows.stop - first
        differs = np.zeros((padded_width(count), width), bool)
        usual = -np.inf if terms is None else terms[0, rows, None] + terms[1, :n_states]
        np.not_equal(scores[rows], usual, out=differs[:count, :n_states])
        listed[0, :, rows] = any_in_vector(differs[:count]).T
        by_column = differs.reshape(-1, LANES, width).any(axis=1)
        listed[1, first // LANES :][: len(by_column)] = by_column[:, :n_states]
    if learned is not None:
        listed[0, learned[1] // LANES, learned[0]] = True
        listed[1, learned[0] // LANES, learned[1]] = True
    return listed


@kernel
def relative_scores(
    emissions: Array, edges: Array, first: int, stop: int, out: Array
) -> float:
    """Write one sentence's scores, minus each row's maximum; return the maxima's sum.

    The start and end scores are folded in. With zero as every row's best, one huge
    score cannot wash out the rest of the sentence.
    """
    width = emissions.shape[1]
    removed = 0.0
    for t in range(first, stop):
        row = (t - first) * width
        top = simd.splat(-np.inf)
        for b in range(0, width, LANES):
            scores = load(emissions, t * width + b)
            if t == first:
                scores = scores + load(edges, b)
            if t == stop - 1:
                scores = scores + load(edges, width + b)
            simd.store(out, row + b, scores)
            top = simd.maximum(top, scores)
        largest = simd.largest(top)
        removed += largest
        if largest > -np.inf:
            for b in range(0, width, LANES):
                simd.store(out, row + b, load(out, row + b) - simd.splat(largest))
    return removed


@kernel
def log_sum(a: Array, b: Array) -> float:
    """``log(sum(exp(a + b)))`` in float64, over the length of `a`."""
    top = -np.inf
    for i in range(len(a)):
        top = max(top, np.float64(a[i]) + b[i])
    if top == -np.inf:
        return top
    total = 0.0
    for i in range(len(a)):
        total += np.exp(np.float64(a[i]) + b[i] - top)
    return top + np.log(total)
