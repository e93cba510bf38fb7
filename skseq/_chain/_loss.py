"""Training targets, and the CRF's globally normalised loss."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from .._utils import LANES, Array, kernel, offsets_of, take_runs
from ._forward_backward import packed_posterior
from ._masks import Masks
from ._packed import SLAB, Packed, position, value_at
from ._scores import Chain


@dataclass(frozen=True)
class Targets:
    """The states that the labels of some sentences allow.

    Attributes
    ----------
    offsets : int64 array of shape (n_sentences + 1,)
    rows : int32 array of shape (n_tokens,)
        Each token's row in `masks`. A row below K allows that state alone, and the last
        is for unlabelled tokens.
    masks : Masks, or float32 array of shape (n_rows, W)
        Zero for an allowed state, minus infinity for the others.
    weights : float64 array of shape (n_sentences,)
    """

    offsets: Array
    rows: Array
    masks: Array | Masks
    weights: Array

    def part(self, first: int, stop: int) -> "Targets":
        """The targets of sentences ``first:stop``."""
        offsets = self.offsets[first : stop + 1]
        rows = self.rows[offsets[0] : offsets[-1]]
        return Targets(offsets - offsets[0], rows, self.masks, self.weights[first:stop])

    def take(self, chosen: Array) -> "Targets":
        """The targets of the sentences at these indices."""
        tokens, offsets = take_runs(self.offsets, chosen)
        return Targets(offsets, self.rows[tokens], self.masks, self.weights[chosen])

    def any(self, tokens: Array) -> Array:
        """For each sentence, whether this is true of any of its tokens."""
        return np.diff(offsets_of(tokens)[self.offsets]) > 0

    def any_labelled(self) -> Array:
        """Whether each sentence has a label."""
        return self.any(self.rows < len(self.masks) - 1)

    def reversed(self) -> "Targets":
        """The targets of the same tokens, from the last to the first."""
        offsets = self.offsets[-1] - self.offsets[::-1]
        rows, weights = self.rows[::-1].copy(), self.weights[::-1].copy()
        return Targets(offsets, rows, self.masks, weights)

    @property
    def token_weights(self) -> Array:
        """The weight of each token's sentence."""
        return np.repeat(self.weights, np.diff(self.offsets))

    def shares(self, n_states: int) -> sparse.csr_array:
        """For each row of `masks`, a uniform distribution over its states; zeros if unlabelled."""
        found = [np.zeros((2, 0), np.int64)]
        for first in range(n_states, len(self.masks) - 1, SLAB):
            masks = self.masks[first : min(first + SLAB, len(self.masks) - 1)]
            rows, states = np.divmod(np.flatnonzero(masks == 0), masks.shape[1])
            found.append(np.stack([rows + first - n_states, states]))
        rows, states = np.hstack(found)
        counts = np.bincount(rows, minlength=len(self.masks) - n_states)
        counts = np.append(np.ones(n_states, np.int64), counts)
        entries = 1 / counts.repeat(counts), np.append(np.arange(n_states), states)
        return sparse.csr_array((*entries, offsets_of(counts)), (len(counts), n_states))

    def are_complete(self, n_states: int) -> bool:
        """Whether every token has exactly one state."""
        return bool(self.rows.max(initial=0) < n_states)


#: Returns the loss, and its gradients for the emissions, (n_tokens, W), and for the transitions:
#: (K, W), or one number for each of `Chain.learned`.
Loss = Callable[[Chain, Array, Targets], tuple[float, Array, Array]]


def crf_loss(
    chain: Chain, emissions: Array, targets: Targets
) -> tuple[float, Array, Array]:
    """The negative log-likelihood of the allowed paths; see `Loss`."""
    chain = chain.counting()
    free = packed_posterior(chain, emissions, targets.offsets, targets.weights)
    allowed = subtract_allowed(chain, emissions, targets, free.marginals, free.pairs)
    loss = (targets.weights * (free.log_z - allowed)).sum()
    return float(loss), free.marginals, chain.read_counts(free.pairs)


def subtract_allowed(
    chain: Chain, emissions: Array, targets: Targets, marginals: Array, pairs: Array
) -> Array:
    """Subtract the weighted expected counts among allowed paths; return their log_z.

    `pairs` is laid out as ``chain.forward.values``.
    """
    if targets.are_complete(chain.n_states):
        log_z = np.zeros(len(targets.weights))
        _subtract_path(
            chain.forward, chain.edges, emissions,
            targets.offsets, targets.rows, targets.weights, marginals, pairs, log_z,
        )  # fmt: skip
        return log_z
    masked = emissions + targets.masks[targets.rows]
    allowed = packed_posterior(chain, masked, targets.offsets, targets.weights)
    marginals -= allowed.marginals
    pairs -= allowed.pairs
    return allowed.log_z


@kernel
def _subtract_path(
    forward: Packed,
    edges: Array,
    emissions: Array,
    offsets: Array,
    path: Array,
    weights: Array,
    marginals: Array,
    pairs: Array,
    scores: Array,
) -> None:
    for s in range(len(offsets) - 1):
        first, stop = offsets[s], offsets[s + 1]
        if first == stop:
            continue
        score = np.float64(edges[0, path[first]]) + edges[1, path[stop - 1]]
        for t in range(first, stop):
            score += emissions[t, path[t]]
            marginals[t, path[t]] -= weights[s]
            if t > first:
                score += value_at(forward, path[t - 1], path[t], True)
                at = position(forward, path[t - 1], path[t])
                pairs[at // np.uint64(LANES), at % np.uint64(LANES)] -= weights[s]
        scores[s] = score
