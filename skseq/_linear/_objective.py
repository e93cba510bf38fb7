"""The training objective of a log-linear chain, and its gradient."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._chain import Chain, Loss, Targets
from .._features import WindowVectors
from .._utils import (
    Array,
    Workers,
    aligned_empty,
    offsets_of,
    padded_width,
    reduction_kernel,
)
from ._layout import DesignMatrix, Layout
from ._lbfgs import slices_of

#: Each chunk of the corpus sums its gradient in a buffer of its own, which takes time to clear
#: and to read. So there are few chunks, and training can use no more threads than this.
_MAX_CHUNKS = 8
_CHUNK_CELLS = 1_000_000


class Baseline(NamedTuple):
    """Fixed scores that are added to a model's own, so that it learns only the residual."""

    transitions: Array
    #: (n_tokens, n_states)
    emissions: Array


class Corpus:
    """Blocks of sentences, grouped into fixed chunks that threads process in parallel.

    A buffer here is the layout's, then the padded matrix of transitions, then the
    weights of the word vectors, if there are any.
    """

    def __init__(
        self,
        layout: Layout,
        blocks: list[tuple[DesignMatrix, Targets]],
        n_states: int,
        window: WindowVectors | None,
        workers: Workers,
    ) -> None:
        self.layout, self.window, self.workers = layout, window, workers
        self.targets = blocks[0][1]
        self.has_values = any(len(design.row_values) for design, _ in blocks)
        self.n_states = n_states
        self.dense_start = layout.size + n_states * layout.width
        n_dense = math.prod(window.shape(n_states)) if window else 0
        self.size = self.dense_start + padded_width(n_dense)
        self.dense_positions = np.arange(n_dense, dtype=np.uint32) + self.dense_start
        starts = offsets_of([len(targets.rows) for _, targets in blocks]).tolist()
        placed = [(*block, slice(*starts[b : b + 2])) for b, block in enumerate(blocks)]
        n_cells = starts[-1] * layout.width
        wanted = 1 << max(1, (n_cells // _CHUNK_CELLS).bit_length() - 1)
        n_chunks = min(wanted, _MAX_CHUNKS, len(blocks))
        self._chunks = [
            placed[len(blocks) * c // n_chunks : len(blocks) * (c + 1) // n_chunks]
            for c in range(n_chunks)
        ]
        self.sums = aligned_empty(n_chunks, self.size)

    def transitions(self, buffer: Array) -> Array:
        """The part of a buffer that belongs to the transitions."""
        flat = buffer[self.layout.size : self.dense_start]
        return flat.reshape(-1, self.layout.width)

    def dense(self, buffer: Array) -> Array:
        """The weights of the word vectors in a buffer."""
        return buffer[self.dense_positions].reshape(-1, self.n_states)

    def accumulate(
        self, visit: Callable[[DesignMatrix, Targets, slice, Array], float]
    ) -> float:
        """Let `visit` add each block into its chunk's row of `sums`; total what it returns.

        The slice is the block's tokens in the whole corpus.
        """

        def visit_chunk(c: int) -> float:
            self.sums[c].fill(0)
            return sum(visit(*block, self.sums[c]) for block in self._chunks[c])

        return sum(self.workers.map(visit_chunk, range(len(self._chunks))))


class Objective:
    """``loss + sum(c2 * w ** 2)``, as a function of ``x = w / scale``.

    The model's weights are the buffer `base`, with ``w[i]`` added at ``positions[i]``.
    `c2` has one value for each weight, or one for all.
    """

    def __init__(
        self,
        corpus: Corpus,
        rules: Chain,
        loss: Loss,
        base: Array,
        positions: Array,
        scale: Array,
        c2: Array,
        baseline: Baseline | None = None,
    ) -> None:
        self._baseline = baseline
        self._corpus, self._rules, self._loss = corpus, rules, loss
        self._positions, self._scale, self._c2 = positions, scale, c2
        self._slices = slices_of(len(positions))
        self._buffer, self._base = base, base[positions] if base.any() else base[:0]

    def expand(self, x: Array) -> tuple[Array, Chain]:
        """The buffer of weights at `x`, and its chain. The buffer is reused."""
        arrays = x, self._scale, self._base, self._positions, self._buffer
        self._corpus.workers.map(lambda s: _scatter(*s, *arrays), self._slices)
        return self._buffer, self._rules.plus(self._corpus.transitions(self._buffer))

    def __call__(self, x: Array, gradient: Array) -> float:
        corpus, (weights, chain) = self._corpus, self.expand(x)
        window, states = corpus.window, slice(corpus.n_states)
        if baseline := self._baseline:
            chain = chain.plus(baseline.transitions)
        if window:  # holds each token's scores, and then their gradient
            dense = window.scores(corpus.dense(weights))

        def visit(
            design: DesignMatrix, targets: Targets, tokens: slice, sums: Array
        ) -> float:
            emissions = corpus.layout.score(design, weights)
            if window:
                emissions[:, states] += dense[tokens]
            if baseline:
                emissions[:, states] += baseline.emissions[tokens]
            loss, grad_emissions, grad_pairs = self._loss(chain, emissions, targets)
            corpus.layout.accumulate(design, grad_emissions, sums)
            corpus.transitions(sums)[:] += grad_pairs
            if window:
                dense[tokens] = grad_emissions[:, states]
            return loss

        loss = corpus.accumulate(visit)
        if window:
            corpus.sums[0, corpus.dense_positions] = window.gradient(dense).ravel()
        arrays = corpus.sums, self._positions, x, self._scale, self._c2, gradient
        penalties = corpus.workers.map(lambda s: _gather(*s, *arrays), self._slices)
        return loss + sum(penalties)


@reduction_kernel
def _scatter(
    first: int,
    stop: int,
    x: Array,
    scale: Array,
    base: Array,
    positions: Array,
    out: Array,
) -> None:
    for i in range(np.uint64(first), np.uint64(stop)):
        out[positions[i]] = x[i] * scale[i] + base[i] if len(base) else x[i] * scale[i]


@reduction_kernel
def _gather(
    first: int,
    stop: int,
    sums: Array,
    positions: Array,
    x: Array,
    scale: Array,
    c2: Array,
    gradient: Array,
) -> float:
    """Add up the chunks and the penalty's gradient; return the penalty."""
    penalty, step = 0.0, np.uint64(len(c2) > 1)
    for i in range(np.uint64(first), np.uint64(stop)):
        weight = x[i] * scale[i]
        half_grad = c2[i * step] * weight
        total = half_grad + half_grad
        for c in range(len(sums)):
            total += sums[c, positions[i]]
        gradient[i] = total * scale[i]
        penalty += np.float64(half_grad) * weight
    return penalty
