"""Learning one class for each text, with calibrated probabilities."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from ..._utils import Array, offsets_of, split_by_size
from ..config import TrainingConfig, block_size
from ..device import to_device, to_host
from ..inputs import Samples
from ..models import ClassifierModel
from ..network import ClassifierNetwork
from .base import Task, length_batches
from .calibration import Blend, ClassShift
from .split import Split, weighted_accuracy

#: The share of the epochs for which a temporary holdout lasts.
_HOLDOUT_DURATION = 0.7


class ClassificationTask(Task[ClassifierNetwork, tuple[ClassifierModel, Blend]]):
    """Cross-entropy with label smoothing. The result has the `Blend`, which gives probabilities.

    Parameters
    ----------
    linear_scores : array or None
        The linear model's for the held-out texts, as if it had not seen them.
    prior : Blend
        The blend before calibration.
    fit_linear_weight : bool
        Whether calibration may change its `linear_weight`.
    """

    def __init__(
        self,
        start: ClassifierModel,
        config: TrainingConfig,
        samples: Samples,
        split: Split,
        *,
        label_smoothing: float,
        linear_scores: Array | None,
        prior: Blend,
        fit_linear_weight: bool,
    ) -> None:
        self._start, self._config = start, config
        self._samples, self._lengths, self._split = samples, samples.lengths(), split
        self._shift = ClassShift(split.log_class_weights, label_smoothing)
        self._prior, self._linear_scores = prior.shifted(self._shift), linear_scores
        self._fit_linear_weight = fit_linear_weight
        weights = split.sample_weights
        n_batches = len(self._batches_of(weights, np.random.default_rng(0)))
        weights = weights * n_batches / np.count_nonzero(weights)
        self._weights = weights.astype(np.float32)
        self.n_epochs = config.n_epochs(n_batches)
        duration = _HOLDOUT_DURATION if split.is_temporary else 0
        self._holdout_epochs = int(duration * self.n_epochs)
        self._validates = len(split.held_out) > 0 and not split.is_temporary
        self.fingerprint = start.fingerprint, samples, split

    def build_network(self) -> ClassifierNetwork:
        start, n_classes = self._start, len(self._split.log_class_weights)
        network = ClassifierNetwork(start.config, start.vocabulary, n_classes)
        return start.initialize(network)

    def batches(self, epoch: int, rng: np.random.Generator) -> list[Array]:
        split, is_early = self._split, epoch < self._holdout_epochs
        weights = split.initial_sample_weights if is_early else split.sample_weights
        return self._batches_of(weights, rng)

    def _batches_of(self, weights: Array, rng: np.random.Generator) -> list[Array]:
        used, size = np.flatnonzero(weights), self._config.batch_size
        batches = length_batches(self._lengths[used], size, rng, jitter=0.5)
        return [used[batch] for batch in batches]

    def loss(self, network: ClassifierNetwork, chosen: Array) -> Tensor:
        scores, _ = network(network.collate(self._samples, chosen))
        targets = self._split.labels[chosen], self._weights[chosen]
        labels, weights = to_device(targets, scores.device)
        smoothing = self._shift.label_smoothing
        nll = cross_entropy(scores, labels, reduction="none", label_smoothing=smoothing)
        return (nll * weights).sum()

    def end_epoch(self, network: ClassifierNetwork, epoch: int) -> float | None:
        """The accuracy of the calibrated blend, with the texts' weights."""
        if (
            epoch + 1 == self._holdout_epochs
        ):  # from the next epoch on, they are trained on
            self.held_out_logits = self._held_out_scores(network).tolist()
        if not self._validates:
            return None
        split, scores = self._split, self._held_out_scores(network)
        blended = self._calibrate(scores)(scores, self._linear_scores)
        labels = split.labels[split.held_out]
        return weighted_accuracy(blended, labels, split.held_out_weights)

    def result(self, network: ClassifierNetwork) -> tuple[ClassifierModel, Blend]:
        if self._validates:
            blend = self._calibrate(self._held_out_scores(network))
        elif self.held_out_logits is not None:
            blend = self._calibrate(np.array(self.held_out_logits))
        else:  # with nothing held out, a class of few texts gets less of its offset
            counts, offsets = self._class_counts(), self._prior.offsets
            damped = np.minimum(offsets, offsets * counts / (counts + 0.5))
            blend = replace(self._prior, offsets=damped, limits=None)
        return self._start.with_weights_of(network), blend

    @torch.inference_mode()
    def _held_out_scores(self, network: ClassifierNetwork) -> Array:
        held, limit = self._split.held_out, block_size(self._config.batch_size)
        blocks = split_by_size(offsets_of(self._lengths[held]), limit)
        batches = (network.collate(self._samples, held[a:b]) for a, b in blocks)
        return np.vstack([to_host(network(batch)[0]) for batch in batches])

    def _calibrate(self, scores: Array) -> Blend:
        """The blend that suits these scores of the network for the held-out texts."""
        split = self._split
        evidence = scores, self._linear_scores, split.labels[split.held_out]
        blend = self._prior.calibrated(
            self._shift, *evidence, split.held_out_weights, self._fit_linear_weight
        )
        return blend.capped(*evidence, self._class_counts())

    def _class_counts(self) -> Array:
        labels = self._split.labels[self._split.sample_weights > 0]
        return np.bincount(labels, minlength=len(self._split.log_class_weights))
