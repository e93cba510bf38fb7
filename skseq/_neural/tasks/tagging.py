"""Learning a state for each token, on a chain."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..._chain import Chain, Targets, pad
from ..._data import Sentences
from ..._utils import Array, take_runs
from ..config import TrainingConfig
from ..device import resolve_device, to_device, to_host
from ..inputs import Samples
from ..kernels import CRFLoss, DeviceTargets
from ..layers import take
from ..models import TaggerModel
from ..network import TaggerNetwork
from .base import Task, length_batches

#: Stands for minus infinity where autograd would make that NaN.
_NEVER = -1e4


class Validation(NamedTuple):
    """Held-out sentences, and their score given the network's chain and emissions."""

    sentences: Sentences
    score: Callable[[Chain, Array], float]


class TaggingTask(Task[TaggerNetwork, TaggerModel]):
    """The `targets` may cut the sentences further. `rules` has the legal transitions."""

    def __init__(
        self,
        start: TaggerModel,
        config: TrainingConfig,
        sentences: Sentences,
        targets: Targets,
        rules: Chain,
        objective: Literal["path", "marginal"],
        validation: Validation | None,
    ) -> None:
        self._start, self._batch_size = start, config.batch_size
        self._objective = objective if start.config.head.crf else "softmax"
        encoded = start.vocabulary.encode(sentences)
        self._samples = Samples(encoded, targets.offsets)
        self._targets = DeviceTargets(rules, targets, resolve_device(config.device))
        self._validation = validation
        self._held_out = validation and Samples.of(
            start.vocabulary, validation.sentences
        )
        n_batches = len(self.batches(0, np.random.default_rng(0)))
        self._tokens_per_batch = float(targets.token_weights.sum()) / n_batches
        self.n_epochs = config.n_epochs(n_batches)
        self.fingerprint = start.fingerprint, encoded, self._held_out, targets

    def build_network(self) -> TaggerNetwork:
        start, n_states = self._start, self._targets.rules.n_states
        return start.initialize(TaggerNetwork(start.config, start.vocabulary, n_states))

    def batches(self, epoch: int, rng: np.random.Generator) -> list[Array]:
        return length_batches(np.diff(self._samples.offsets), self._batch_size, rng)

    def loss(self, network: TaggerNetwork, chosen: Array) -> Tensor:
        emissions = network(network.collate(self._samples, chosen))
        scores = emissions, network.head.transitions
        loss = chain_loss(*scores, self._targets, chosen, self._objective)
        return loss / self._tokens_per_batch

    @torch.inference_mode()
    def end_epoch(self, network: TaggerNetwork, epoch: int) -> float | None:
        if self._validation is None or self._held_out is None:
            return None
        chain = self._targets.rules.plus(to_host(network.head.transitions))
        emissions = network(network.collate(self._held_out))
        return self._validation.score(chain, pad(to_host(emissions)))

    def result(self, network: TaggerNetwork) -> TaggerModel:
        return self._start.with_weights_of(network)


def chain_loss(
    emissions: Tensor,
    transitions: Tensor,
    targets: DeviceTargets,
    chosen: Array,
    objective: str,
) -> Tensor:
    """Minus the log probability of each chosen "path", or else of each token's label.

    That is its "marginal" on the chain, or the "softmax" of its emissions.
    """
    if objective == "path":
        return CRFLoss.apply(emissions, transitions, targets, chosen)
    tokens, offsets = take_runs(targets.host.offsets, chosen)
    scores = emissions
    if objective == "marginal":
        scores = _log_marginals(emissions, transitions, targets.table, offsets)
    indices = targets.host.rows[tokens], np.repeat(chosen, np.diff(offsets))
    rows, sentences = to_device(indices, emissions.device)
    admitted = scores + take(targets.masks, rows)
    nll = scores.logsumexp(dim=1) - admitted.logsumexp(dim=1)
    return (nll * take(targets.weights, sentences)).sum()


def _log_marginals(
    emissions: Tensor, transitions: Tensor, rules: Tensor, offsets: Array
) -> Tensor:
    """Forward-backward in torch, up to a constant for each token.

    Training on marginals needs their derivatives, which the chain core does not give.
    """
    legal, edges = rules.clamp(min=_NEVER).split([len(transitions), 2])
    transitions, lengths = transitions + legal, np.diff(offsets)
    steps = np.arange(lengths.max())[:, None]
    real = np.flatnonzero(steps < lengths)

    def messages(tokens: Array, transitions: Tensor, start: Tensor) -> Tensor:
        """What reaches each token, when step t of each sentence is ``tokens[t]``."""
        cells = real[np.argsort(tokens.ravel()[real])]
        indices = tokens.clip(0, len(emissions) - 1), cells
        padded, kept = to_device(indices, emissions.device)
        rows = take(emissions, padded)
        arriving = [start.expand(rows.shape[1:])]
        for row in rows.unbind()[:-1]:
            leaving = (arriving[-1] + row).log_softmax(dim=1)
            arriving.append((leaving[:, :, None] + transitions).logsumexp(dim=1))
        return take(torch.cat(arriving), kept)

    before = messages(offsets[:-1] + steps, transitions, edges[0])
    after = messages(offsets[1:] - 1 - steps, transitions.T, edges[1])
    return before + emissions + after
