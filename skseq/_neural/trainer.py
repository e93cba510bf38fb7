"""The one training loop."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn, optim

from .._utils import Array, History, draw_seed
from ._checkpoint import Checkpoint
from ._ranks import Ranks
from .config import TrainingConfig
from .device import (
    has_fast_bfloat16,
    memory_advice,
    on_host,
    resolve_device,
    seeded,
    using_threads,
    without_cudnn_attention,
)
from .kernels import RowAdam
from .layers import BertInputs
from .tasks.base import Logits, Task

#: For each name: the optimiser of dense weights, that of embedding tables (whose
#: gradients are sparse), and the default learning rate.
_OPTIMIZERS: dict[str, tuple[Any, Any, float]] = {
    "adam": (partial(optim.Adam, fused=True), RowAdam, 3e-3),
    "adamw": (partial(optim.AdamW, fused=True), RowAdam, 3e-3),
    "rmsprop": (optim.RMSprop, RowAdam, 2e-3),
    "sgd": (partial(optim.SGD, momentum=0.9, fused=True), optim.SGD, 0.2),
}
#: Parameters that may change between a checkpoint and the fit that resumes from it. What
#: the large ones contribute is in the task's fingerprint.
_INCIDENTAL = {
    "checkpoint_dir", "device", "embeddings", "expansion", "n_threads", "tokenizer", "verbose",
}  # fmt: skip


class Trainer:
    """Runs one fit. The estimator's `parameters` name its checkpoint.

    Under ``torchrun``, the first process alone validates and writes the checkpoint.
    """

    def __init__(
        self, config: TrainingConfig, parameters: Mapping[str, object]
    ) -> None:
        self.config, self.device = config, resolve_device(config.device)
        self._parameters = {k: v for k, v in parameters.items() if k not in _INCIDENTAL}
        self._ranks = Ranks.join()
        self.seed = self._ranks.broadcast(lambda: draw_seed(config.random_state))

    @contextmanager
    def seeded(self) -> Iterator[None]:
        """Set torch's threads and generator, for loading pretrained weights and for `fit`.

        The generator is locked meanwhile, so call no other neural estimator within.
        """
        config = self.config
        advice = f"Lower batch_size (now {config.batch_size}) or window (now {config.window})"
        if config.encoder_learning_rate is not None:
            n_layers = config.n_fine_tune_layers
            advice += f" or n_fine_tune_layers (now {'all' if n_layers is None else n_layers})"
        with (
            using_threads(config.n_threads),
            seeded(self.seed, self.device),
            without_cudnn_attention(self.device),
            memory_advice(f"{advice}, or set device='cpu'."),
        ):
            yield

    def fit[Net: nn.Module, Result](
        self, task: Task[Net, Result], history: History
    ) -> Result:
        """Build the task's network, train it, and return what the task makes of it."""
        config, ranks = self.config, self._ranks
        identity = self._parameters, task.fingerprint
        ranks.require_same(identity)
        network = task.build_network().to(self.device)
        optimizer = _Optimizer(network, config)
        run = _Run(self.seed, [], None)
        checkpoint = None
        if config.checkpoint_dir is not None:
            checkpoint = Checkpoint(config.checkpoint_dir, identity)
            if saved := ranks.broadcast(checkpoint.read):
                network.load_state_dict(saved["network"])
                optimizer.load_state_dict(saved["optimizer"])
                run, task.held_out_logits = _Run(*saved["run"]), saved["task"]
        for entry in run.epochs:
            history.append(*entry)
        loss_of = ranks.shard(network, partial(task.loss, network))

        def end_epoch(epoch: int) -> tuple[float | None, Logits | None]:
            return task.end_epoch(network, epoch), task.held_out_logits

        while len(run.epochs) < task.n_epochs and not self._has_stalled(run.scores):
            epoch = len(run.epochs)
            # Each epoch has its own seed, so that a resumed run repeats an unbroken one.
            rng = np.random.default_rng([run.seed, epoch])
            batches = task.batches(epoch, rng)
            network.train()
            with seeded(int(rng.integers(2**31)) + ranks.rank, self.device):
                loss = self._train_epoch(
                    loss_of, batches, optimizer, epoch, task.n_epochs
                )
            network.eval()
            score, task.held_out_logits = ranks.broadcast(partial(end_epoch, epoch))
            run.epochs.append((loss, score))
            if config.early_stopping and score is not None and score == max(run.scores):
                weights = network.state_dict().items()
                run = run._replace(best={k: w.to("cpu", copy=True) for k, w in weights})
            if checkpoint and not ranks.rank:
                checkpoint.write(
                    network=network.state_dict(),
                    optimizer=optimizer.state_dict(),
                    run=tuple(run),
                    task=task.held_out_logits,
                )
            history.append(loss, score)

        if run.best is not None:
            network.load_state_dict(run.best)
        if checkpoint and not ranks.rank:
            checkpoint.remove()
        return task.result(network.eval())

    def _train_epoch(
        self,
        loss_of: Callable[[Array], Tensor],
        batches: list[Array],
        optimizer: "_Optimizer",
        epoch: int,
        n_epochs: int,
    ) -> float:
        """One step for each batch. Returns the mean loss."""
        device, total = self.device, torch.zeros((), device=self.device)
        use_bfloat16 = self.config.mixed_precision and has_fast_bfloat16(device)
        for step, chosen in enumerate(batches):
            with torch.autocast(device.type, torch.bfloat16, enabled=use_bfloat16):
                loss = loss_of(chosen)
            total += loss.detach()
            # Reading the total would wait for a GPU, so that is checked after the epoch.
            if on_host(device) and self._ranks.size == 1:
                _require_finite(math.isfinite(total), epoch)
            optimizer.step(loss, (epoch + (step + 0.5) / len(batches)) / n_epochs)
        mean = self._ranks.mean(total) / len(batches)
        _require_finite(math.isfinite(mean) and optimizer.has_finite_weights(), epoch)
        return mean

    def _has_stalled(self, scores: list[float]) -> bool:
        """Whether the best validation score is `patience` epochs old. Zero is no score yet."""
        if not self.config.early_stopping or max(scores, default=0) == 0:
            return False
        return len(scores) - 1 - int(np.argmax(scores)) >= self.config.patience


class _Run(NamedTuple):
    """The progress of a fit: each epoch's loss and validation score, and the best weights."""

    seed: int
    epochs: list[tuple[float, float | None]]
    best: dict[str, Tensor] | None

    @property
    def scores(self) -> list[float]:
        return [score for _, score in self.epochs if score is not None]


class _Optimizer:
    """The optimisers of one network, with its penalties, clipping and learning rate schedule.

    A pretrained encoder has its own rate, and no penalty.
    """

    def __init__(self, network: nn.Module, config: TrainingConfig) -> None:
        pretrained: set[Tensor] = set()
        for module in network.modules():
            if isinstance(module, BertInputs):
                module.freeze(config.n_fine_tune_layers)
                if config.optimizer in ("adam", "adamw"):
                    module.use_sparse_gradients()
                pretrained = {*module.pretrained.parameters()}
        is_table = {m.weight for m in network.modules() if getattr(m, "sparse", False)}
        weights: list[Tensor] = [w for w in network.parameters() if w.requires_grad]
        tables = [w for w in weights if w in is_table]
        self._dense = [w for w in weights if w not in is_table]

        dense, sparse, default_rate = _OPTIMIZERS[config.optimizer]
        rate = config.learning_rate or default_rate * config.default_rate_factor

        def groups(weights: list[Tensor], own_rate: float) -> list[dict[str, Any]]:
            own = [w for w in weights if w not in pretrained]
            tuned = [w for w in weights if w in pretrained]
            return [
                {"params": own, "peak": own_rate},
                {
                    "params": tuned,
                    "peak": config.encoder_learning_rate or rate,
                    "lazy": False,
                },
            ]

        decay = config.weight_decay if config.optimizer == "adamw" else 0
        self._optimizers = [dense(groups(self._dense, rate), weight_decay=decay)]
        if tables:
            table_rate = rate * config.embedding_rate_factor
            self._optimizers.append(sparse(groups(tables, table_rate)))
        self._config, self._tables = config, tables
        self._matrices = [w for w in self._dense if w.ndim > 1 and w not in pretrained]

    def step(self, loss: Tensor, progress: float) -> None:
        """Update the weights, at the learning rate for this share of the whole fit."""
        config = self._config
        if config.l1:
            loss = loss + config.l1 * sum(w.abs().sum() for w in self._matrices)
        if config.l2:
            loss = loss + config.l2 * sum(w.square().sum() for w in self._matrices)
        loss.backward()
        if config.max_grad_norm is not None:
            nn.utils.clip_grad_norm_(self._dense, config.max_grad_norm, foreach=True)
        if progress < config.warmup:
            factor = progress / config.warmup
        else:
            factor = (1 - progress) / (1 - config.warmup)
        for optimizer in self._optimizers:
            for group in optimizer.param_groups:
                group["lr"] = group["peak"] * factor
            optimizer.step()
            optimizer.zero_grad()

    def has_finite_weights(self) -> bool:
        sums = [weight.detach().sum() for weight in self._dense + self._tables]
        return bool(torch.stack(sums).isfinite().all())

    def state_dict(self) -> list[dict[str, Any]]:
        return [optimizer.state_dict() for optimizer in self._optimizers]

    def load_state_dict(self, states: list[dict[str, Any]]) -> None:
        for optimizer, state in zip(self._optimizers, states, strict=True):
            optimizer.load_state_dict(state)


def _require_finite(finite: bool, epoch: int) -> None:
    if not finite:
        raise ValueError(
            f"Training turned NaN or infinite in epoch {epoch + 1}. Lower learning_rate or "
            "max_grad_norm."
        )
