"""Baum-Welch through hmmlearn, with weights, partial labels and a custom M-step."""

from collections.abc import Callable
from typing import Any

import numpy as np
from hmmlearn.base import BaseHMM, ConvergenceMonitor
from scipy import sparse

from .._chain import Targets
from .._utils import Array
from ._hmm_model import Counts, HMMModel


class _SilentMonitor(ConvergenceMonitor):
    """Smoothing can lower the likelihood, which hmmlearn's own monitor reports as a fault."""

    def report(self, log_prob: float) -> None:
        self.iter += 1


class BaumWelch(BaseHMM):
    """Expected counts over the sentences whose weight is not zero.

    An observation is a token's index. hmmlearn has no end state, so each sentence is
    followed by an observation of -1, which only one more state can emit.
    """

    def __init__(self, word_ids: Array, targets: Targets) -> None:
        super().__init__(params="st", init_params="", implementation="scaling")
        self._word_ids, self._targets = word_ids, targets
        self._weights = targets.token_weights

    def run(
        self, model: HMMModel, update: Callable[[Counts], HMMModel], n_rounds: int
    ) -> None:
        """Start from `model`, and hand each round's expected counts to `update`."""
        self._update, self.n_iter = update, n_rounds
        self.monitor_ = _SilentMonitor(self.tol, n_rounds, verbose=False)
        self._set_model(model)
        lengths = np.diff(self._targets.offsets)
        lengths = lengths[(self._targets.weights > 0) & (lengths > 0)]
        tokens = np.insert(np.flatnonzero(self._weights), lengths.cumsum(), -1)
        self.fit(tokens[:, None], lengths + 1)

    def _set_model(self, model: HMMModel) -> None:
        transitions = np.exp(model.log_transitions.astype(np.float64))
        # Rows must sum to one. A state with no successor is on no legal path anyway.
        transitions[~transitions.any(axis=1), -1] = 1
        self.transmat_ = transitions / transitions.sum(axis=1, keepdims=True)
        self.startprob_, self.n_components = self.transmat_[-1], len(transitions)
        self._scores = model.word_scores(model.words)

    def _get_n_fit_scalars_per_param(self) -> None:
        """None: the labelled counts keep the solution from being degenerate."""

    def _compute_likelihood(self, X: Array) -> Array:
        tokens, n_states = X[:-1, 0], self.n_components - 1
        masks = self._targets.masks[self._targets.rows[tokens]]
        likelihood = np.zeros((len(X), n_states + 1))
        scores = self._scores[self._word_ids[tokens]] + masks
        likelihood[:-1, :-1] = np.exp(scores[:, :n_states])
        likelihood[-1, -1] = 1
        return likelihood

    def _initialize_sufficient_statistics(self) -> dict[str, Any]:
        words = np.zeros((len(self._scores), self.n_components - 1))
        return super()._initialize_sufficient_statistics() | {"words": words}

    def _accumulate_sufficient_statistics(
        self,
        stats: dict[str, Any],
        X: Array,
        lattice: Array,
        posteriors: Array,
        fwdlattice: Array,
        bwdlattice: Array,
    ) -> None:
        weight = self._weights[X[0, 0]]
        posteriors = posteriors * weight
        super()._accumulate_sufficient_statistics(
            stats, X, lattice, posteriors, fwdlattice, bwdlattice * weight
        )
        np.add.at(stats["words"], self._word_ids[X[:-1, 0]], posteriors[:-1, :-1])

    def _do_mstep(self, stats: dict[str, Any]) -> None:
        transitions, words = stats["trans"], stats["words"]
        transitions[-1] = stats["start"]
        # Dropping tiny counts keeps the model sparse.
        words[words < 1e-4 * words.sum(axis=1, keepdims=True)] = 0
        self._set_model(
            self._update(Counts(*map(sparse.csr_array, (words, transitions))))
        )
