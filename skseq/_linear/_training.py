"""Choosing a model's features, and fitting their weights."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._chain import Chain, Loss, Targets
from .._data import Strings
from .._features import BIAS, SparseRows, WindowVectors
from .._utils import Array, Workers, aligned_empty, kernel, offsets_of, take_runs
from ._anchoring import anchor_strengths
from ._layout import DesignMatrix, Layout
from ._lbfgs import LBFGS, Stopping
from ._objective import Baseline, Corpus, Objective
from ._weights import Weights

#: Frequent features have the most curvature at the start, and lose much of it as the model
#: learns them. Their count to this power approximates it best, and preconditions their weights.
_CURVATURE = 0.6
#: The limit on the features that all_possible_states="ambiguous" adds, as whole rows. Small data
#: gains from them; on large data they only cost time and memory.
_AMBIGUOUS_FEATURES = 200_000
#: In a warm start, the transitions and the weights of word vectors affect every token. They are
#: anchored with this share of the largest penalty on an attribute.
_SHARED_ANCHOR = 0.003


@dataclass(frozen=True)
class Features:
    """Which features a model has; the names are CRFsuite's.

    A feature's frequency is the weighted sum of its attribute's absolute values where its
    state is the label. CRFsuite sums them with their signs, and so loses half of those that are
    centred on zero.
    """

    min_freq: float
    all_possible_states: bool | str
    all_possible_transitions: bool


class Penalty(NamedTuple):
    """``c1 * sum(abs(w)) + c2 * sum(w ** 2)``."""

    c1: float
    c2: float


class Trained(NamedTuple):
    """The weights, the attributes that they refer to, and how the search ended."""

    weights: Weights
    attributes: Array
    loss: float
    converged: bool


def train(
    blocks: list[tuple[SparseRows, Targets]],
    window: WindowVectors | None,
    names: Strings,
    rules: Chain,
    loss: Loss,
    features: Features,
    penalty: Penalty,
    stopping: Stopping,
    start: Weights | None,
    anchored: bool,
    baseline: Baseline | None,
    held_out: tuple[SparseRows, WindowVectors | None] | None,
    report: Callable[[float, tuple[Chain, Array] | None], None],
    workers: Workers,
) -> Trained:
    """Minimise the loss plus the penalty. `blocks` is emptied, to save memory.

    `rules` forbids what is illegal and scores the rest zero. The search begins at
    `start`. If `anchored`, the penalty is on the distance from there, not from zero, and
    is higher for the weights that the earlier data relied on.
    `report` gets each iteration's objective, and the scores of the `held_out` rows.
    """
    n_states, n_attributes = rules.n_states, len(names)
    starts, states = _candidates(blocks, n_attributes, n_states, features, start)
    layout = Layout(starts, states, n_states)

    def arrange(b: int) -> None:
        blocks[b] = layout.arrange(blocks[b][0]), blocks[b][1]  # type: ignore[assignment]

    workers.map(arrange, range(len(blocks)))
    cells, pair_counts = _transitions(
        [targets for _, targets in blocks], rules, features, start
    )
    corpus = Corpus(layout, blocks, n_states, len(pair_counts), window, workers)  # type: ignore[arg-type]
    blocks.clear()

    # All weights, in one vector: the state features, then the transitions.
    positions = np.append(
        layout.positions, np.arange(layout.size, corpus.dense_start, dtype=np.uint32)
    )
    weights = np.zeros(len(positions), np.float32)
    attributes = np.repeat(np.arange(n_attributes, dtype=np.int32), np.diff(starts))
    if start is not None:
        keys = attributes.astype(np.int64) * n_states + states
        earlier = np.searchsorted(keys, start.attributes * n_states + start.states)
        weights[earlier] = start.values
        weights[len(states) :] = start.transitions[cells]
    trainable, counts, sizes = _select_features(
        corpus, weights[: len(states)] != 0, features
    )
    scale = 1 / np.sqrt(sizes * counts**_CURVATURE)
    trainable = np.append(trainable, np.ones(len(pair_counts), bool))
    scale = np.append(scale, (pair_counts + 1) ** -(_CURVATURE / 2))
    n_sparse = len(positions)
    if window:  # and last those of the word vectors
        n_dense = len(corpus.dense_positions)
        dense: Any = np.zeros(n_dense, np.float32) if start is None else start.dense
        positions = np.append(positions, corpus.dense_positions)
        weights = np.append(weights, dense)
        trainable = np.append(trainable, np.ones(n_dense, bool))
        scale = np.append(scale, (window.counts(n_states) + 1) ** -(_CURVATURE / 2))

    base = aligned_empty(corpus.size)
    base.fill(0)
    c2 = np.array([penalty.c2], np.float32)
    if anchored:
        anchors = _anchors(weights, attributes, names, trainable, sizes)
        base[positions], weights = weights, np.zeros_like(weights)
        c2, scale = c2 + anchors, 1 / np.sqrt(scale**-2 + 2 * anchors)
    objective = Objective(
        corpus,
        rules.learning(*cells),
        loss,
        base,
        positions[trainable],
        scale,
        c2,
        stopping.delta,
        baseline,
    )
    l1 = scale * np.float32(penalty.c1) if penalty.c1 else np.empty(0, np.float32)
    search = LBFGS(objective, weights[trainable] / scale, l1, stopping, workers)
    design = None if held_out is None else layout.arrange(held_out[0])
    for value in search:
        scores = None
        if held_out and design:
            buffer, chain = objective.expand(search.x)
            scores = chain, layout.score(design, buffer)
            if held_out[1]:
                held_out[1].add(corpus.dense(buffer), scores[1])
        report(value, scores)

    weights = objective.expand(search.x)[0][positions]
    value, converged = search.value, search.converged
    del search, objective, corpus
    transitions = np.zeros((n_states, n_states), np.float32)
    transitions[cells] = weights[len(states) : n_sparse]
    values = weights[: len(states)]
    fitted, used = Weights.from_features(attributes, states, values, transitions)
    if window:
        fitted.dense = weights[n_sparse:].reshape(-1, n_states).copy()
    return Trained(fitted, used, float(value), converged)


def _anchors(
    weights: Array, attributes: Array, names: Strings, trainable: Array, sizes: Array
) -> Array:
    """The extra penalty of each `trainable` weight. `attributes` go with the first weights."""
    squares = np.ones(len(weights), np.float32)
    squares[np.flatnonzero(trainable)[: len(sizes)]] = sizes
    n = len(attributes)
    squared_norms = np.bincount(attributes, weights[:n] ** 2 * squares[:n], len(names))
    strengths = anchor_strengths(squared_norms)
    # The bias affects every token, however little weight the other features have left it.
    is_bias = names.hashes()[0] == Strings.pack([BIAS]).hashes()[0]
    strengths[is_bias] = strongest = strengths.max(initial=0)
    anchors = np.full(len(weights), _SHARED_ANCHOR * strongest, np.float32)
    anchors[:n] = strengths[attributes] * squares[:n]
    return anchors[trainable]


def _candidates(
    blocks: list[tuple[SparseRows, Targets]],
    n_attributes: int,
    n_states: int,
    features: Features,
    start: Weights | None,
) -> tuple[Array, Array]:
    """The pairs of attribute and state that may get a weight, as a sparse pattern."""

    def count(bits: Array) -> Array:
        return np.einsum("ij->i", np.bitwise_count(bits), dtype=np.int64)

    shares = blocks[0][1].shares(n_states).tocoo()
    row_bits = np.zeros((shares.shape[0], -(-n_states // 8)), np.uint8)
    _set_bits(row_bits, *shares.coords)
    bits = np.zeros((n_attributes, row_bits.shape[1]), np.uint8)
    for rows, targets in blocks:
        labels = targets.offsets, targets.weights, targets.rows
        _mark_pairs(rows.starts, rows.ids, *labels, row_bits, bits)
    if features.all_possible_states and features.min_freq <= 0:
        counts, cutoff = count(bits), 0
        if features.all_possible_states == "ambiguous":
            at_least = np.bincount(counts)[::-1].cumsum()[::-1]
            cutoff = max(2, int((at_least * n_states > _AMBIGUOUS_FEATURES).sum()) - 1)
        bits[counts > cutoff] = np.bitwise_or.reduce(row_bits)
    if start is not None:
        _set_bits(bits, start.attributes, start.states)
    starts = offsets_of(count(bits))
    states = np.empty(starts[-1] + 1, np.uint16)
    _list_bits(bits, states)
    return starts, states[:-1]


def _set_bits(bits: Array, rows: Array, columns: Array) -> None:
    np.bitwise_or.at(bits, (rows, columns // 8), (1 << columns % 8).astype(np.uint8))


def _transitions(
    parts: list[Targets], rules: Chain, features: Features, start: Weights | None
) -> tuple[tuple[Array, Array], Array]:
    """The rows and columns of the transitions to train, and their weighted counts."""
    n_states = rules.n_states
    labels = np.concatenate([part.rows for part in parts])
    weights = np.concatenate([part.token_weights for part in parts])
    starts = offsets_of(np.concatenate([np.diff(part.offsets) for part in parts]))
    weights[starts[starts < len(weights)]] = 0
    seen = np.flatnonzero(
        (weights[1:] > 0) & (np.maximum(labels[:-1], labels[1:]) < n_states)
    )
    entries = weights[seen + 1], (labels[seen], labels[seen + 1])
    counts = sparse.csr_array(entries, (n_states, n_states))
    chosen = np.full(
        counts.shape, features.all_possible_transitions and features.min_freq <= 0
    )
    chosen[counts.nonzero()] = counts.data >= features.min_freq
    if start is not None:
        chosen |= start.transitions != 0
    rows, columns = np.nonzero(chosen & rules.legal())
    if not len(rows):  # SciPy would give a sparse array
        return (rows, columns), np.zeros(0, np.float32)
    return (rows, columns), counts[rows, columns].astype(np.float32)


def _select_features(
    corpus: Corpus, warm: Array, features: Features
) -> tuple[Array, Array, Array]:
    """Which of the candidates to train; each one's count, and the mean square of its values."""
    layout, shares = corpus.layout, corpus.targets.shares(corpus.n_states)

    def total(transform: Callable[[Array], Array], any_state: bool = False) -> Array:
        """Each feature's transformed values, summed where its state is the label."""

        def visit(
            design: DesignMatrix, targets: Targets, _: slice, sums: Array
        ) -> float:
            labels = aligned_empty(len(targets.rows), layout.width)
            weights = targets.token_weights
            labels[:] = weights[:, None] if any_state else 0
            if not any_state:
                cells, offsets = take_runs(shares.indptr, targets.rows)
                tokens = np.arange(len(weights)).repeat(np.diff(offsets))
                labels[tokens, shares.indices[cells]] = (
                    weights[tokens] * shares.data[cells]
                )
            layout.accumulate(design.map_values(transform), labels, sums)
            return 0.0

        corpus.accumulate(visit)
        return corpus.sums.sum(axis=0)[layout.positions]

    on_label, anywhere = total(np.square), total(np.square, any_state=True)
    frequency = total(np.abs) if corpus.has_values else on_label
    trainable = ((frequency >= features.min_freq) | warm) & (anywhere > 0)

    on_label = on_label[trainable]
    anywhere = anywhere[trainable]
    size = np.ones(1, np.float32)
    if corpus.has_values:
        present = total(lambda values: np.sign(values) ** 2, any_state=True)[trainable]
        size = np.maximum(anywhere / np.maximum(present, np.float32(1e-30)), 1)
    counts = np.sqrt((on_label / size + 1) * (anywhere / size + 1))
    return trainable, counts, np.broadcast_to(size, on_label.shape)


@kernel
def _mark_pairs(
    starts: Array,
    ids: Array,
    offsets: Array,
    weights: Array,
    rows: Array,
    row_bits: Array,
    bits: Array,
) -> None:
    for s in range(len(offsets) - 1):
        for t in range(offsets[s], offsets[s + 1] if weights[s] else 0):
            for byte in range(bits.shape[1]):
                marks = row_bits[rows[t], byte]
                for i in range(starts[t], starts[t + 1] if marks else 0):
                    bits[np.uint32(ids[np.uint64(i)]), byte] |= marks


@kernel
def _list_bits(bits: Array, states: Array) -> None:
    count = np.uint64(0)
    for a in range(len(bits)):
        for byte in range(bits.shape[1]):
            for bit in range(8 if bits[a, byte] else 0):
                states[count] = 8 * byte + bit
                count += np.uint64(bits[a, byte] >> bit & 1)
