"""What the trainer needs of a task."""

from abc import ABC, abstractmethod

import numpy as np
from torch import Tensor, nn

from ..._utils import Array

#: A batch is closed early at this many tokens for each sample that it may hold.
_TOKENS_PER_SAMPLE = 128

Logits = list[list[float]]


class Task[Net: nn.Module, Result](ABC):
    """A data set with its targets, the loss on them, and what is made of the trained network."""

    #: All that the task reads, by which a checkpoint or another process knows the fit.
    fingerprint: object
    n_epochs: int
    #: What `end_epoch` keeps for calibration. Checkpoints hold it, and processes share it.
    held_out_logits: Logits | None = None

    @abstractmethod
    def build_network(self) -> Net:
        """The network to train, on the CPU, with any pretrained or earlier weights."""

    @abstractmethod
    def batches(self, epoch: int, rng: np.random.Generator) -> list[Array]:
        """The samples of each of an epoch's steps."""

    @abstractmethod
    def loss(self, network: Net, chosen: Array) -> Tensor:
        """That of one of the `batches`, scaled so that an epoch's mean is the loss of a label."""

    @abstractmethod
    def end_epoch(self, network: Net, epoch: int) -> float | None:
        """The validation score, if there is validation data. Higher is better."""

    @abstractmethod
    def result(self, network: Net) -> Result:
        """The fitted model."""


def length_batches(
    lengths: Array, batch_size: int, rng: np.random.Generator, jitter: float = 0.15
) -> list[Array]:
    """Shuffled batches of samples of about one length, so that little is padding."""
    order = np.argsort(lengths * rng.uniform(1 - jitter, 1 + jitter, len(lengths)))
    load = np.maximum(lengths[order], _TOKENS_PER_SAMPLE)
    numbers = (load.cumsum() - load) // (batch_size * _TOKENS_PER_SAMPLE)
    batches = np.split(order, np.flatnonzero(np.diff(numbers)) + 1)
    return [batches[b] for b in rng.permutation(len(batches))]
