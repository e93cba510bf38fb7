"""Training targets, and the CRF's globally normalised loss."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .._utils import Array, kernel, offsets_of, take_runs
from ._forward_backward import forward_backward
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
    masks : float32 array of shape (n_rows, W)
        Zero for an allowed state, minus infinity for the others.
    weights : float64 array of shape (n_sentences,)
    """

    offsets: Array
    rows: Array
    masks: Array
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

    def shares(self, n_states: int) -> Array:
        """For each row of `masks`, a uniform distribution over its states; zeros if unlabelled."""
        allowed = self.masks[:, :n_states] == 0
        allowed[-1] = False
        return allowed / np.maximum(allowed.sum(axis=1, keepdims=True), 1)

    def are_complete(self, n_states: int) -> bool:
        """Whether every token has exactly one state."""
        return bool(self.rows.max(initial=0) < n_states)


#: Returns the loss, and its gradients for the emissions, (n_tokens, W), and transitions, (K, W).
Loss = Callable[[Chain, Array, Targets], tuple[float, Array, Array]]


def crf_loss(
    chain: Chain, emissions: Array, targets: Targets
) -> tuple[float, Array, Array]:
    """The negative log-likelihood of the allowed paths; see `Loss`."""
    free = forward_backward(chain, emissions, targets.offsets, targets.weights)
    allowed = subtract_allowed(chain, emissions, targets, free.marginals, free.pairs)
    loss = (targets.weights * (free.log_z - allowed)).sum()
    return float(loss), free.marginals, free.pairs


def subtract_allowed(
    chain: Chain, emissions: Array, targets: Targets, marginals: Array, pairs: Array
) -> Array:
    """Subtract the weighted expected counts among allowed paths; return their log_z."""
    if targets.are_complete(chain.n_states):
        log_z = np.zeros(len(targets.weights))
        _subtract_path(
            chain.transitions, chain.edges, emissions,
            targets.offsets, targets.rows, targets.weights, marginals, pairs, log_z,
        )  # fmt: skip
        return log_z
    masked = emissions + targets.masks[targets.rows]
    allowed = forward_backward(chain, masked, targets.offsets, targets.weights)
    marginals -= allowed.marginals
    pairs -= allowed.pairs
    return allowed.log_z


@kernel
def _subtract_path(
    transitions: Array,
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
                score += transitions[path[t - 1], path[t]]
                pairs[path[t - 1], path[t]] -= weights[s]
        scores[s] = score
