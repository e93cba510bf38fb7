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
#: Most tokens are soon fitted so well that a sample of their gradients does for all. That begins
#: at the tolerance times the smaller of these multiples: of the objective per token, and of the
#: lowest sample weight. So a tight tolerance gets a gradient that is all but exact.
_OF_OBJECTIVE, _OF_WEIGHT = 30, 0.25


class Baseline(NamedTuple):
    """Fixed scores that are added to a model's own, so that it learns only the residual."""

    transitions: Array
    #: (n_tokens, n_states)
    emissions: Array


class Corpus:
    """Blocks of sentences, grouped into fixed chunks that threads process in parallel.

    A buffer here is the layout's, then the transitions that are learned, then the
    weights of the word vectors, if there are any.
    """

    def __init__(
        self,
        layout: Layout,
        blocks: list[tuple[DesignMatrix, Targets]],
        n_states: int,
        n_transitions: int,
        window: WindowVectors | None,
        workers: Workers,
    ) -> None:
        self.layout, self.window, self.workers = layout, window, workers
        self.targets = blocks[0][1]
        self.has_values = any(len(design.row_values) for design, _ in blocks)
        self.n_states = n_states
        self.dense_start = layout.size + n_transitions
        n_dense = math.prod(window.shape(n_states)) if window else 0
        self.size = padded_width(self.dense_start + n_dense)
        self.dense_positions = np.arange(n_dense, dtype=np.uint32) + self.dense_start
        starts = offsets_of([len(targets.rows) for _, targets in blocks]).tolist()
        placed = [(*block, slice(*starts[b : b + 2])) for b, block in enumerate(blocks)]
        n_cells = starts[-1] * layout.width
        wanted = 1 << max(
            1, (n_cells // max(_CHUNK_CELLS, self.size // 2)).bit_length() - 1
        )
        n_chunks = min(wanted, _MAX_CHUNKS, len(blocks))
        self.n_tokens = starts[-1]
        weights = np.concatenate([targets.weights for _, targets in blocks])
        self.lowest_weight = float(weights.min(where=weights > 0, initial=np.inf))
        self._chunks = [
            placed[len(blocks) * c // n_chunks : len(blocks) * (c + 1) // n_chunks]
            for c in range(n_chunks)
        ]
        self.sums = aligned_empty(n_chunks, self.size)

    def transitions(self, buffer: Array) -> Array:
        """The part of a buffer that belongs to the transitions."""
        return buffer[self.layout.size : self.dense_start]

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
    `c2` has one value for each weight, or one for all. The gradient takes only a sample of the
    tokens that are fitted well: a smaller one, the higher the stopping rule's `tolerance` is.
    """

    def __init__(
        self,
        corpus: Corpus,
        chain: Chain,
        loss: Loss,
        base: Array,
        positions: Array,
        scale: Array,
        c2: Array,
        tolerance: float,
        baseline: Baseline | None = None,
    ) -> None:
        self._baseline, self._tolerance, self._lowest = baseline, tolerance, math.inf
        #: The learned transitions are added to this.
        self._chain = chain.plus(baseline.transitions) if baseline else chain
        self._corpus, self._loss = corpus, loss
        self._positions, self._scale, self._c2 = positions, scale, c2
        self._slices = slices_of(len(positions))
        self._buffer, self._base = base, base[positions] if base.any() else base[:0]

    def expand(self, x: Array) -> tuple[Array, Chain]:
        """The buffer of weights at `x`, and its chain. The buffer is reused."""
        arrays = x, self._scale, self._base, self._positions, self._buffer
        self._corpus.workers.map(lambda s: _scatter(*s, *arrays), self._slices)
        return self._buffer, self._chain.plus_learned(
            self._corpus.transitions(self._buffer)
        )

    def __call__(self, x: Array, gradient: Array) -> float:
        corpus = self._corpus
        floor = min(
            _OF_OBJECTIVE * self._lowest / corpus.n_tokens,
            _OF_WEIGHT * corpus.lowest_weight,
        )
        value = self._loss_and_sums(x, self._tolerance * floor)
        arrays = corpus.sums, self._positions, x, self._scale, self._c2, gradient
        value += sum(corpus.workers.map(lambda s: _gather(*s, *arrays), self._slices))
        self._lowest = min(self._lowest, value)
        return value

    def _loss_and_sums(self, x: Array, floor: float) -> float:
        """The loss, leaving its gradient in the corpus's `sums`."""
        corpus, (weights, chain) = self._corpus, self.expand(x)
        window, baseline, states = corpus.window, self._baseline, slice(corpus.n_states)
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
            corpus.transitions(sums)[:] += grad_pairs
            if window:
                dense[tokens] = grad_emissions[:, states]
            corpus.layout.accumulate(design, grad_emissions, sums, floor)
            return loss

        loss = corpus.accumulate(visit)
        if window:
            corpus.sums[0, corpus.dense_positions] = window.gradient(dense).ravel()
        return loss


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
