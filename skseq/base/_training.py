"""How a network is trained."""

from dataclasses import dataclass
from typing import Any, Literal, NoReturn

from .._utils import Fraction, NonNegativeFloat, PositiveFloat, PositiveInt, StrPath
from ._running import ProgressParameters


@dataclass(kw_only=True, repr=False, eq=False)
class TrainingParameters(ProgressParameters):
    """For every neural estimator.

    Parameters
    ----------
    batch_size
        Samples in a step. One of over 128 tokens counts as several. It also bounds the memory
        that prediction takes.
    learning_rate
        The peak learning rate. None is 0.003 for Adam, 0.002 for RMSprop and 0.2 for SGD.
    dropout
        The dropout rate within the encoder and before the head.
    dense_size
        The width of a tanh layer before the head. None leaves it out.
    window
        Longer input runs as overlapping windows of this many tokens.
    optimizer
        The update rule. "sgd" has a momentum of 0.9.
    weight_decay
        For "adamw": each step shrinks the weights by this times the learning rate.
    warmup
        The share of steps over which the learning rate rises. It then falls to zero.
    max_grad_norm
        Clip the norm of the gradient to this, apart from the embedding tables'. None does not clip.
    l1
        An L1 penalty on the weight matrices, added to the mean loss of a label.
    l2
        An L2 penalty on them, likewise.
    early_stopping
        Keep the epoch with the best validation score, and stop when that is `patience`
        epochs old. Without `X_val`, True holds out a tenth of the samples (at most
        1,000), together with their near-copies; "auto" does so from 20,000 samples.
    patience
        The number of epochs without a better validation score after which training stops early.
    warm_start
        Go on from the last fit, adding new words and labels. The network keeps its sizes and
        dropout rates. Trained on little new data, it would forget the earlier data. So with True,
        it trains only if the new data has half as many examples of each label. Less is learned by
        the linear path alone, and without one is refused. "fine_tune" always trains the network.
    checkpoint_dir : str, path or None
        Save the state there after each epoch. The same fit, run again after an
        interruption, goes on from there. The file is removed at the end.
    device : str
        "cpu", "cuda", "cuda:1" and so on; "auto" is CUDA where there is one. Under
        ``torchrun``, "auto" and "cuda" give each process its own card; see :doc:`/scale`.
    mixed_precision
        Train in bfloat16 where the hardware has it, which pays only for wide layers. Prediction
        is in float32.
    random_state : int, RandomState or None
        Seeds the initial weights, the order of the batches and dropout. An int gives the same
        model on a CPU in any process.
    """

    dense_size: PositiveInt | None = None
    dropout: Fraction = 0.4
    window: PositiveInt = 256
    max_epochs: PositiveInt | None = None
    batch_size: PositiveInt = 32
    optimizer: Literal["adamw", "adam", "rmsprop", "sgd"] = "adamw"
    weight_decay: NonNegativeFloat = 0.1
    learning_rate: PositiveFloat | None = None
    warmup: Fraction = 0.05
    max_grad_norm: PositiveFloat | None = 1.0
    l1: NonNegativeFloat = 0.0
    l2: NonNegativeFloat = 0.0
    early_stopping: bool | Literal["auto"] = "auto"
    patience: PositiveInt = 10
    warm_start: bool | Literal["fine_tune"] = False
    checkpoint_dir: StrPath | None = None
    device: str = "auto"
    mixed_precision: bool = False
    random_state: Any = None

    def _is_warm_start(self) -> bool:
        return bool(self.warm_start) and hasattr(self, "model_")

    def _prediction_options(self) -> tuple[Any, ...]:
        """The arguments of the model's `map`, after the blocks."""
        return self.device, self.n_threads, self.batch_size

    def _refuse_small_batch(self, knows_earlier_size: bool) -> NoReturn:
        """For a warm start that no linear path can take over."""
        advice = (
            "and pass warm_start='fine_tune', since this model does not record that data's size."
            if not knows_earlier_size
            else "or pass warm_start='fine_tune' if only the new data matters."
        )
        raise ValueError(
            f"Trained on this batch alone, {type(self).__name__} would forget its earlier data. "
            f"Mix in a random half or more of that data, {advice}"
        )
