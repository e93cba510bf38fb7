"""The one training loop."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn, optim

from .._utils import Array
from ._checkpoint import Checkpoint
from ._device import has_fast_bfloat16, on_host, seeded
from ._ranks import Ranks
from ._row_adam import RowAdam

#: For each name: the optimiser of dense weights, that of embedding tables (whose
#: gradients are sparse), and the default learning rate.
OPTIMIZERS: dict[str, tuple[Any, Any, float]] = {
    "adam": (partial(optim.Adam, fused=True), RowAdam, 3e-3),
    "adamw": (partial(optim.AdamW, fused=True), RowAdam, 3e-3),
    "rmsprop": (optim.RMSprop, RowAdam, 2e-3),
    "sgd": (partial(optim.SGD, momentum=0.9, fused=True), optim.SGD, 0.2),
}
#: A batch is closed early at this many tokens for each sample that it may hold.
_TOKENS_PER_SAMPLE = 128


@dataclass(frozen=True)
class Schedule:
    """How to train. Rates rise over the first `warmup` share of steps, then fall to zero.

    Weights under a submodule called "pretrained" get `pretrained_rate` and no penalty.
    Embedding tables get `table_share` of the rate.
    `patience` is None to keep the last weights whatever their validation score.
    """

    n_epochs: int
    optimizer: str
    learning_rate: float
    pretrained_rate: float | None
    table_share: float
    weight_decay: float
    warmup: float
    max_grad_norm: float | None
    l1: float
    l2: float
    patience: int | None
    mixed_precision: bool


def length_batches(
    lengths: Array, batch_size: int, rng: np.random.Generator, jitter: float = 0.15
) -> list[Array]:
    """Shuffled batches of samples of about one length, so that little is padding."""
    order = np.argsort(lengths * rng.uniform(1 - jitter, 1 + jitter, len(lengths)))
    load = np.maximum(lengths[order], _TOKENS_PER_SAMPLE)
    numbers = (load.cumsum() - load) // (batch_size * _TOKENS_PER_SAMPLE)
    batches = np.split(order, np.flatnonzero(np.diff(numbers)) + 1)
    return [batches[b] for b in rng.permutation(len(batches))]


class _Stepper:
    """The optimisers of one network."""

    def __init__(self, network: nn.Module, schedule: Schedule) -> None:
        dense, sparse, _ = OPTIMIZERS[schedule.optimizer]
        rate = schedule.learning_rate
        tables = [m.weight for m in network.modules() if getattr(m, "sparse", False)]
        own: list[Tensor] = []
        pretrained: list[Tensor] = []
        for name, weight in network.named_parameters():
            if weight.requires_grad and all(weight is not table for table in tables):
                (pretrained if "pretrained" in name.split(".") else own).append(weight)
        groups = [
            {"params": own, "peak": rate},
            {"params": pretrained, "peak": schedule.pretrained_rate or rate},
        ]
        decay = schedule.weight_decay if schedule.optimizer == "adamw" else 0
        self.optimizers = [dense(groups, weight_decay=decay)]
        if tables:
            self.optimizers.append(
                sparse([{"params": tables, "peak": rate * schedule.table_share}])
            )
        self._dense, self._matrices = own + pretrained, [w for w in own if w.ndim > 1]
        self._schedule = schedule

    def step(self, loss: Tensor, progress: float) -> None:
        """Descend, at the rate for this share of the whole run."""
        schedule = self._schedule
        if schedule.l1:
            loss = loss + schedule.l1 * sum(w.abs().sum() for w in self._matrices)
        if schedule.l2:
            loss = loss + schedule.l2 * sum(w.square().sum() for w in self._matrices)
        loss.backward()
        if schedule.max_grad_norm is not None:
            nn.utils.clip_grad_norm_(self._dense, schedule.max_grad_norm, foreach=True)
        rising = progress < schedule.warmup
        factor = (
            progress / schedule.warmup
            if rising
            else (1 - progress) / (1 - schedule.warmup)
        )
        for optimizer in self.optimizers:
            for group in optimizer.param_groups:
                group["lr"] = group["peak"] * factor
            optimizer.step()
            optimizer.zero_grad()


def train(
    network: nn.Module,
    batches: Callable[[int, np.random.Generator], list[Array]],
    loss: Callable[[Array], Tensor],
    validate: Callable[[], float] | None,
    report: Callable[[float, float | None], None],
    observe: Callable[[int], Any] | None,
    schedule: Schedule,
    seed: int,
    checkpoint: Checkpoint | None,
    ranks: Ranks,
) -> list[Any]:
    """Train in place, and leave the network in evaluation mode.

    `batches` gives an epoch's batches, and `loss` a batch's loss, scaled so that the
    mean over an epoch is meaningful. `validate` gives a score to maximise. `report`
    gets each epoch's mean loss and score. `observe` is called with the number of each
    finished epoch; its results, tensors or plain values, survive in the checkpoint and
    are returned. Of several `ranks`, the first alone observes and keeps the checkpoint.
    """
    device = next(network.parameters()).device
    stepper = _Stepper(network, schedule)
    state: dict[str, Any] = {"seed": seed, "history": [], "best": None, "observed": []}
    if checkpoint and (saved := ranks.from_first(checkpoint.read)):
        network.load_state_dict(saved.pop("network"))
        for optimizer, part in zip(
            stepper.optimizers, saved.pop("optimizers"), strict=True
        ):
            optimizer.load_state_dict(part)
        state = saved
        for entry in state["history"]:
            report(*entry)
    history, loss = state["history"], ranks.divide(network, loss)
    checkpoint = None if ranks.rank else checkpoint
    reduced = schedule.mixed_precision and has_fast_bfloat16(device)

    while len(history) < schedule.n_epochs and not _is_stale(
        history, schedule.patience
    ):
        epoch = len(history)
        # Each epoch has its own seed, so that a resumed run repeats an unbroken one.
        rng = np.random.default_rng([state["seed"], epoch])
        network.train()
        epoch_batches, total = batches(epoch, rng), torch.zeros((), device=device)
        with seeded(int(rng.integers(2**31)) + ranks.rank, device):
            for b, batch in enumerate(epoch_batches):
                with torch.autocast(device.type, torch.bfloat16, enabled=reduced):
                    value = loss(batch)
                total += value.detach()
                # A GPU would have to catch up to answer, so it is asked after the epoch.
                if on_host(total) and ranks.size == 1:
                    _require_finite(math.isfinite(total), epoch)
                stepper.step(
                    value, (epoch + (b + 0.5) / len(epoch_batches)) / schedule.n_epochs
                )
        mean = ranks.mean(total) / len(epoch_batches)
        sums = torch.stack([w.detach().sum() for w in network.parameters()])
        _require_finite(math.isfinite(mean) and bool(sums.isfinite().all()), epoch)
        network.eval()
        history.append((mean, validate and ranks.from_first(validate)))
        state["observed"].append(observe and ranks.from_first(partial(observe, epoch)))
        if schedule.patience and history[-1][1] == max(score for _, score in history):
            state["best"] = {
                k: v.to("cpu", copy=True) for k, v in network.state_dict().items()
            }
        if checkpoint:
            optimizers = [optimizer.state_dict() for optimizer in stepper.optimizers]
            checkpoint.write(
                state | {"network": network.state_dict(), "optimizers": optimizers}
            )
        report(*history[-1])

    if state["best"] is not None:
        network.load_state_dict(state["best"])
    network.eval()
    if checkpoint:
        checkpoint.remove()
    return state["observed"]


def _is_stale(history: list[tuple[float, float]], patience: int | None) -> bool:
    """Whether the best score is `patience` epochs old. Zero is no score yet."""
    if patience is None or not history:
        return False
    scores = [score for _, score in history]
    return max(scores) != 0 and len(scores) - 1 - int(np.argmax(scores)) >= patience


def _require_finite(finite: bool, epoch: int) -> None:
    if not finite:
        raise ValueError(
            f"Training turned NaN or infinite in epoch {epoch + 1}. Lower learning_rate or "
            "max_grad_norm."
        )
