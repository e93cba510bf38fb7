"""How a network is trained. torch is imported only when one is fitted or used."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from .._data import Lineage
from .._inputs import WINDOWS
from .._utils import (
    Array,
    History,
    StrPath,
    check_choice,
    check_number,
    check_share,
    check_sizes,
    draw_seed,
)
from ._running import ProgressParameters

#: With early_stopping="auto", fewer samples than this are all used for training.
_ENOUGH_TO_HOLD_OUT = 20_000
#: Parameters that may change between a checkpoint and the fit that resumes from it. What
#: the large ones contribute is in the encoded data.
_INCIDENTAL = {
    "checkpoint_dir", "device", "embeddings", "expansion", "n_threads", "tokenizer", "verbose",
}  # fmt: skip


@dataclass(kw_only=True, repr=False, eq=False)
class TrainingParameters(ProgressParameters):
    """For every neural estimator, beside :class:`ProgressParameters`.

    Parameters
    ----------
    dense_size : int, default=None
        The width of a tanh layer before the head.
    dropout : float
        Within the encoder and before the head.
    window : int, default=256
        Longer input runs as overlapping windows of this many tokens.
    max_epochs : int, default=None
        By default a number that suits the model, raised for small data so that there
        are enough steps.
    batch_size : int
        Samples in a step. Long ones count as several. It also bounds the memory that
        prediction takes.
    optimizer : {"adamw", "adam", "rmsprop", "sgd"}, default="adamw"
    weight_decay : float
        For "adamw": each step shrinks the weights by this times the rate.
    learning_rate : float, default=None
        The peak rate; by default one that suits the optimizer.
    warmup : float, default=0.05
        The share of steps over which the rate rises. It then falls to zero.
    max_grad_norm : float or None, default=1.0
    l1, l2 : float, default=0.0
        Penalties on the weight matrices, added to the mean loss of a label.
    early_stopping : bool or "auto", default="auto"
        Keep the epoch with the best validation score, and stop when that is `patience`
        epochs old. Without `X_val`, True holds out a tenth of the samples (at most
        1,000), together with their near-copies; "auto" does so from 20,000 samples.
    patience : int, default=10
    warm_start : bool or "fine_tune", default=False
        Go on from the last fit, with its layers, adding new words and labels. A network that
        trains on a small batch forgets its earlier data. So with True, a tagger or classifier
        trains it only if the batch has half as many examples of each label as that data had.
        Its linear path alone learns a smaller batch; without one, the batch is refused.
        "fine_tune" trains the network on any batch, as the generators always do.
    checkpoint_dir : str or path, default=None
        Save the state there after each epoch. The same fit, run again after an
        interruption, goes on from there. The file is removed at the end.
    device : str, default="auto"
        "cpu", "cuda", "cuda:1" and so on; "auto" is CUDA where there is one. Under
        ``torchrun``, "auto" and "cuda" give each process its own card; see :doc:`/scale`.
    mixed_precision : bool
        Train in bfloat16 where the hardware has it. That pays only for wide layers, so
        it is the default only for pretrained encoders. Prediction is in float32.
    random_state : int, RandomState or None, default=None
    """

    dense_size: int | None = None
    dropout: float = 0.4
    window: int = 256
    max_epochs: int | None = None
    batch_size: int = 32
    optimizer: str = "adamw"
    weight_decay: float = 0.1
    learning_rate: float | None = None
    warmup: float = 0.05
    max_grad_norm: float | None = 1.0
    l1: float = 0.0
    l2: float = 0.0
    early_stopping: bool | str = "auto"
    patience: int = 10
    warm_start: bool | str = False
    checkpoint_dir: StrPath | None = None
    device: str = "auto"
    mixed_precision: bool = False
    random_state: Any = None

    #: By default: the fewest epochs, the most, and between them the steps to aim for.
    _epochs: ClassVar[tuple[int, int, int]] = 15, 60, 2000

    def _check_parameters(self) -> None:
        from .._neural import OPTIMIZERS, resolve_device

        super()._check_parameters()
        resolve_device(self.device)
        check_choice(self.optimizer, "optimizer", OPTIMIZERS)
        check_choice(self.early_stopping, "early_stopping", ["auto", True, False])
        check_choice(self.warm_start, "warm_start", [False, True, "fine_tune"])
        check_sizes(self, "window", "batch_size", "patience")
        for name in "dense_size", "max_epochs":
            if getattr(self, name) is not None:
                check_sizes(self, name)
        for name in "learning_rate", "max_grad_norm":
            if getattr(self, name) is not None:
                check_number(getattr(self, name), name, 0, strict=True)
        for name in "l1", "l2", "weight_decay":
            check_number(getattr(self, name), name, 0)
        for name in "dropout", "warmup":
            check_share(getattr(self, name), name)

    def _is_warm_start(self) -> bool:
        return bool(self.warm_start) and hasattr(self, "model_")

    def _keeps_network(self, small_batch: bool) -> bool:
        """Whether a tagger or classifier leaves its network alone, so as not to forget."""
        own: Any = self
        if not small_batch or self.warm_start == "fine_tune":
            return False
        if getattr(self, "linear_", None) is not None and own.linear_weight:
            return True
        advice = (
            "and pass warm_start='fine_tune', since this model does not record that data's size."
            if own._label_counts_ is None
            else "or pass warm_start='fine_tune' if only the new data matters."
        )
        raise ValueError(
            f"Trained on this batch alone, {type(self).__name__} would forget its earlier data. "
            f"Mix in a random half or more of that data, {advice}"
        )

    def _stops_early(self, lineage: Lineage) -> bool:
        """Whether to hold samples out for early stopping, where there is no `X_val`."""
        if self.early_stopping == "auto":
            return len(lineage.originals()) >= _ENOUGH_TO_HOLD_OUT
        return bool(self.early_stopping)

    def _windows(self, encoder: dict[str, Any] | None) -> dict[str, Any]:
        """The design's entries for the windows of this encoder, in tokens."""
        return {"window": self.window * (encoder or {}).get("slice_size", 1), **WINDOWS}

    def _usual_rate(self) -> float:
        from .._neural import OPTIMIZERS

        return OPTIMIZERS[self.optimizer][2]

    def _table_share(self) -> float:
        """The embedding tables' learning rate, as a share of the other weights'."""
        return 1.0

    def _prepare(self, network: Any) -> float | None:
        """Freeze what is not to be trained; return the rate for pretrained weights."""
        return None

    def _draw_seed(self) -> int:
        """The seed of a fit, which all its processes share."""
        from .._neural import Ranks

        return Ranks.join().from_first(lambda: draw_seed(self.random_state))

    def _memory_advice(self) -> str:
        return f"Lower batch_size (now {self.batch_size}) or window (now {self.window})"

    def _block_limit(self) -> int:
        """About the most tokens to predict at once."""
        return 1024 * min(self.batch_size, 32)

    def _run_blocks(
        self, function: Callable[[Any], Any], blocks: list[Any]
    ) -> list[Any]:
        own: Any = self
        advice = f"Lower batch_size (now {self.batch_size}), or set device='cpu'."
        return own.model_.map(function, blocks, self.device, self.n_threads, advice)

    @contextmanager
    def _seeded(self, seed: int) -> Iterator[Any]:
        """The device of a fit, with torch's threads and generator set.

        The generator is locked meanwhile, so call no other estimator within.
        """
        from .. import _neural

        device = _neural.resolve_device(self.device)
        with (
            _neural.using_threads(self.n_threads),
            _neural.seeded(seed, device),
            _neural.advising(f"{self._memory_advice()}, or set device='cpu'."),
        ):
            yield device

    def _n_epochs(self, n_batches: int) -> int:
        fewest, most, steps = self._epochs
        return self.max_epochs or min(max(fewest, math.ceil(steps / n_batches)), most)

    def _descend(
        self,
        network: Any,
        n_epochs: int,
        batches: Callable[[int, np.random.Generator], list[Array]],
        loss: Callable[[Array], Any],
        validate: Callable[[], float] | None,
        history: History,
        seed: int,
        data: Any,
        observe: Callable[[int], Any] | None = None,
    ) -> list[Any]:
        """Run `_neural.train`. `data` is all that the callables read, to name a checkpoint."""
        from .. import _neural

        schedule = _neural.Schedule(
            n_epochs=n_epochs,
            optimizer=self.optimizer,
            learning_rate=self.learning_rate or self._usual_rate(),
            pretrained_rate=self._prepare(network),
            table_share=self._table_share(),
            weight_decay=self.weight_decay,
            warmup=self.warmup,
            max_grad_norm=self.max_grad_norm,
            l1=self.l1,
            l2=self.l2,
            patience=self.patience if self.early_stopping and validate else None,
            mixed_precision=bool(self.mixed_precision),
        )
        own: Any = self
        parameters = {
            name: value
            for name, value in own.get_params(deep=False).items()
            if name not in _INCIDENTAL
        }
        start = own.model_.weights if self._is_warm_start() else None
        identity = type(self).__name__, parameters, data, start
        ranks, checkpoint = _neural.Ranks.join(), None
        ranks.require_same(identity)
        if self.checkpoint_dir is not None:
            checkpoint = _neural.Checkpoint(self.checkpoint_dir, identity)
        return _neural.train(
            network,
            batches,
            loss,
            validate,
            history.note,
            observe,
            schedule,
            seed,
            checkpoint,
            ranks,
        )
