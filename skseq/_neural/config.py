"""Frozen descriptions of a network and of its training.

A network's config is saved with its weights, and loading checks it against the annotations and
``__post_init__``. So the names of its fields are part of the file format.
"""

import math
from dataclasses import MISSING, dataclass, fields
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

import numpy as np

from .._data import Lineage
from .._utils import LANES, Fraction, Probability, Range, StrPath
from ..base import RecurrentParameters

#: The fields that no parameter sets. A saved model has its own copy, so they can be retuned.
CONSTANTS = {
    "overlap": 0.25,  # the share of a window that the next one reads too
    "char_span": 5,  # the characters that a convolution over a word sees
    "char_window": 64,  # those that a recurrence sees at a time
    "vector_scale": 0.5,  # the root mean square of pretrained vectors
    "reach": 16,  # the farthest distance that has its own attention bias
    "n_taps": 7,  # the positions that a convolutional mixer sees
    "pooling_size": 64,  # the width of the layer that scores positions for pooling
}
#: With early_stopping="auto", fewer samples than this are all used for training.
_MIN_SAMPLES_TO_HOLD_OUT = 20_000

Count = Annotated[int, Range(0, 2**62)]
Size = Annotated[int, Range(1, 2**62)]
#: For what loops or tables grow with, and no array in a file bounds.
Small = Annotated[int, Range(1, 4096)]
_Dropout = Probability | bool
_PositionTable = Literal["learned", "sinusoidal"] | None


def _require(condition: object, message: str) -> None:
    if not condition:
        raise ValueError(message)


def _require_heads(width: int, n_heads: int) -> None:
    message = f"hidden_size={width} must be a multiple of n_heads={n_heads}."
    _require(width % n_heads == 0, message)


def _as_builtin(value: Any, annotation: Any) -> Any:
    """A search's grid may hold NumPy's scalars, or 1 for True."""
    if annotation is bool:
        return bool(value)
    value = value.item() if isinstance(value, np.generic) else value
    return int(value) if isinstance(value, bool) else value


@dataclass(frozen=True, kw_only=True)
class Config:
    """The base of all configs."""

    #: What a file calls this class, where a field may hold several.
    kind: ClassVar[str | None] = None

    @classmethod
    def from_estimator(cls, estimator: object, **values: object) -> Self:
        """With these values, and for each other field the estimator's parameter of its name."""
        arguments = {}
        for field in fields(cls):
            default = getattr(estimator, field.name, CONSTANTS.get(field.name, MISSING))
            value = values.get(field.name, default)
            if value is not MISSING:
                arguments[field.name] = _as_builtin(value, field.type)
        return cls(**arguments)


@dataclass(frozen=True, kw_only=True)
class EncoderConfig(Config):
    """An encoder that gives a vector for each position. Each subclass has its own `kind`."""

    hidden_size: Size
    n_layers: Small
    dropout: _Dropout
    slice_size: Size | None = None

    #: Every subclass, so that a saved model can name it.
    by_kind: ClassVar[dict[str, type[Config]]] = {}

    def __init_subclass__(cls) -> None:
        kind = vars(cls).get("kind")
        other = cls.by_kind.get(kind or "", cls)
        if not kind or kind == "filters" or other.__qualname__ != cls.__qualname__:
            raise TypeError(f"{cls.__name__} needs a kind that no other encoder has.")
        cls.by_kind[kind] = cls

    @property
    def has_flat_kernel(self) -> bool:
        """Whether its module has `forward_flat`, which pads nothing."""
        return False


@dataclass(frozen=True, kw_only=True)
class RecurrentConfig(EncoderConfig):
    kind = "recurrent"
    cell: Literal["lstm", "gru", "rnn"]
    bidirectional: bool

    @property
    def has_flat_kernel(self) -> bool:
        return self.cell == "lstm" and self.hidden_size >= LANES


@dataclass(frozen=True, kw_only=True)
class SRUConfig(EncoderConfig):
    kind = "sru"
    bidirectional: bool
    window: Size


@dataclass(frozen=True, kw_only=True)
class ConvolutionalConfig(EncoderConfig):
    kind = "convolutional"
    kernel_size: Small
    max_dilation: Size
    causal: bool
    positions: _PositionTable = None
    window: Count = 0

    def __post_init__(self) -> None:
        dilation = min(self.max_dilation, 2 ** (self.n_layers - 1))
        padding = dilation * self.kernel_size * self.hidden_size
        _require(padding <= 2**30, "a filter is too wide")

    @property
    def has_flat_kernel(self) -> bool:
        return True


@dataclass(frozen=True, kw_only=True)
class TransformerConfig(EncoderConfig):
    kind = "transformer"
    n_heads: Small
    positions: Literal["relative", "sinusoidal", "learned"]
    window: Size
    reach: Small
    n_taps: Small
    mixer: Literal["attention", "rnn", "conv"] = "attention"
    causal: bool = False
    cross_attention: bool = False

    def __post_init__(self) -> None:
        if self.mixer == "attention" or self.cross_attention:
            _require_heads(self.hidden_size, self.n_heads)

    @property
    def is_relative(self) -> bool:
        return self.positions == "relative" and self.mixer == "attention"

    @property
    def has_flat_kernel(self) -> bool:
        fills_vectors = self.hidden_size % (self.n_heads * LANES) == 0
        return self.is_relative and not self.causal and fills_vectors


@dataclass(frozen=True, kw_only=True)
class FiltersConfig(Config):
    """Filters of several widths, which read a text whole and pool it themselves."""

    kind = "filters"
    kernel_sizes: list[Small]
    n_filters: Size
    positions: _PositionTable = None
    window: Count = 0

    def __post_init__(self) -> None:
        _require(self.kernel_sizes, "there are no filters")
        _require(self.window or not self.positions, "the positions have no window")

    @property
    def has_flat_kernel(self) -> bool:
        return self.n_filters >= LANES


AnyEncoderConfig = EncoderConfig | FiltersConfig


@dataclass(frozen=True, kw_only=True)
class WordInputsConfig(Config):
    kind = "words"
    #: The width of each bag of attributes.
    widths: dict[str, Count | bool]
    char_encoder: Literal["cnn", "lstm"] | None
    char_dim: Size
    char_features: Size
    char_span: Small
    char_window: Size
    overlap: Fraction
    vector_scale: Annotated[float, Range(1e-9, 1e9)]
    layer_norm: bool
    word_dropout: _Dropout
    input_dropout: _Dropout


@dataclass(frozen=True, kw_only=True)
class BertInputsConfig(Config):
    kind = "bert"
    window: Size
    overlap: Fraction
    #: The width for the tokens' other keys, which only a tagger has.
    extra_dim: Size | None = None


@dataclass(frozen=True, kw_only=True)
class HeadConfig(Config):
    dense_size: Size | None
    dropout: _Dropout


@dataclass(frozen=True, kw_only=True)
class ChainHeadConfig(HeadConfig):
    crf: bool


@dataclass(frozen=True, kw_only=True)
class ExpansionConfig(Config):
    n_features: Size
    width: Size
    mode: Literal["concat", "attention"]


@dataclass(frozen=True, kw_only=True)
class WindowedConfig(Config):
    """A network whose encoder reads overlapping windows of `window` tokens."""

    encoder: AnyEncoderConfig | None
    window: Size
    overlap: Fraction

    def __post_init__(self) -> None:
        encoder = self.encoder
        if isinstance(encoder, ConvolutionalConfig | TransformerConfig):
            has_table = encoder.positions in ("learned", "sinusoidal")
            n_positions = encoder.window * (encoder.slice_size or 1)
            has_enough = self.window <= n_positions or not has_table
            _require(has_enough, "positions are missing")
        has_source = getattr(encoder, "cross_attention", False)
        _require(not has_source, "an encoder has no source")

    @classmethod
    def from_estimator(cls, estimator: Any, **values: object) -> Self:
        """With slices, the estimator's `window` counts those."""
        slice_size = getattr(values["encoder"], "slice_size", None) or 1
        window = int(estimator.window) * slice_size
        return super().from_estimator(estimator, window=window, **values)


@dataclass(frozen=True, kw_only=True)
class NetworkConfig(WindowedConfig):
    """Inputs, an encoder and a head. A pretrained encoder is the inputs, and needs no other."""

    inputs: WordInputsConfig | BertInputsConfig

    def __post_init__(self) -> None:
        super().__post_init__()
        is_pretrained = isinstance(self.inputs, BertInputsConfig)
        _require(is_pretrained == (self.encoder is None), "the encoder does not fit")


@dataclass(frozen=True, kw_only=True)
class TaggerConfig(NetworkConfig):
    head: ChainHeadConfig

    def __post_init__(self) -> None:
        super().__post_init__()
        _require(not isinstance(self.encoder, FiltersConfig), "filters tag no tokens")


@dataclass(frozen=True, kw_only=True)
class ClassifierConfig(NetworkConfig):
    pooling: Literal["max", "mean", "attention", "last"]
    pooling_size: Size
    expansion: ExpansionConfig | None
    head: HeadConfig


@dataclass(frozen=True, kw_only=True)
class DecoderConfig(Config):
    """An embedding, an encoder that never looks ahead, and a head."""

    embedding_dim: Size
    encoder: RecurrentConfig | ConvolutionalConfig | TransformerConfig
    head: HeadConfig

    def __post_init__(self) -> None:
        encoder = self.encoder
        if isinstance(encoder, RecurrentConfig):
            is_causal = not encoder.bidirectional
        else:
            is_causal = encoder.causal and encoder.positions in (None, "relative")
        _require(is_causal and not encoder.slice_size, "a decoder looks ahead")


@dataclass(frozen=True, kw_only=True)
class LanguageConfig(DecoderConfig):
    #: The units in a training window, and those by which a window advances in prediction.
    context: Size
    stride: Size

    def __post_init__(self) -> None:
        super().__post_init__()
        has_source = getattr(self.encoder, "cross_attention", False)
        _require(not has_source, "there is no source")


@dataclass(frozen=True, kw_only=True)
class TargetDecoderConfig(DecoderConfig):
    encoder: RecurrentConfig | TransformerConfig
    #: Those of a recurrent decoder's attention to the source; zero for none.
    n_heads: Count

    def __post_init__(self) -> None:
        super().__post_init__()
        _require_heads(self.encoder.hidden_size, self.n_heads or 1)


@dataclass(frozen=True, kw_only=True)
class Seq2SeqConfig(WindowedConfig):
    encoder: RecurrentConfig | TransformerConfig | FiltersConfig
    decoder: TargetDecoderConfig
    attends: bool


def recurrent_config(estimator: RecurrentParameters) -> EncoderConfig:
    """The encoder that an estimator's `cell` names."""
    is_sru = estimator.cell == "sru"
    return (SRUConfig if is_sru else RecurrentConfig).from_estimator(estimator)


class EpochBudget(NamedTuple):
    """The default length of a fit: about `n_steps`, within these numbers of epochs."""

    min_epochs: int
    max_epochs: int
    n_steps: int


@dataclass(frozen=True, kw_only=True)
class TrainingConfig(Config):
    """How to train. `skseq.base.TrainingParameters` describes most of the fields."""

    budget: EpochBudget
    max_epochs: int | None
    batch_size: int
    window: int
    optimizer: str
    learning_rate: float | None
    weight_decay: float
    warmup: float
    max_grad_norm: float | None
    l1: float
    l2: float
    early_stopping: bool | str
    patience: int
    mixed_precision: bool
    checkpoint_dir: StrPath | None
    device: str
    n_threads: int | None
    random_state: object
    #: Multiplies the optimizer's default rate.
    default_rate_factor: float = 1.0
    #: The embedding tables' rate, as a multiple of the other weights'.
    embedding_rate_factor: float = 1.0
    #: For a pretrained encoder alone.
    encoder_learning_rate: float | None = None
    n_fine_tune_layers: int | None = None

    def n_epochs(self, n_batches: int) -> int:
        """For epochs of so many batches."""
        low, high, n_steps = self.budget
        return self.max_epochs or min(max(low, math.ceil(n_steps / n_batches)), high)

    def holds_out(self, lineage: Lineage) -> bool:
        """Whether to hold samples out for early stopping, where there is no `X_val`."""
        if self.early_stopping == "auto":
            return len(lineage.originals()) >= _MIN_SAMPLES_TO_HOLD_OUT
        return bool(self.early_stopping)


def block_size(batch_size: int) -> int:
    """About the most tokens to predict at once."""
    return 1024 * min(batch_size, 32)
