"""The encoders that taggers and classifiers both use."""

from dataclasses import dataclass
from typing import Literal

from .._utils import PositiveInt


@dataclass(kw_only=True, repr=False, eq=False)
class SliceParameters:
    """For an encoder that can work in two levels, on long input.

    Parameters
    ----------
    slice_size
        Encode slices of this many tokens side by side, then the sequence of slices, and add
        the two. That is sliced recurrence, or a hierarchical Transformer. `window` then counts
        slices.
    """

    slice_size: PositiveInt | None = None


@dataclass(kw_only=True, repr=False, eq=False)
class PositionParameters:
    """For a convolutional encoder, which by itself knows no positions.

    Parameters
    ----------
    positions
        Add a position embedding of this kind for each of the first `window` tokens.
    """

    positions: Literal["learned", "sinusoidal"] | None = None


@dataclass(kw_only=True, repr=False, eq=False)
class RecurrentParameters(SliceParameters):
    """For a recurrent encoder.

    Parameters
    ----------
    cell
        The recurrent unit. "sru" is the simple recurrent unit, whose recurrence is element by
        element.
    hidden_size
        The width of the state in each direction.
    n_layers
        The number of stacked recurrent layers.
    bidirectional
        Also read from right to left.
    """

    cell: Literal["lstm", "gru", "rnn", "sru"] = "lstm"
    hidden_size: PositiveInt = 128
    n_layers: PositiveInt = 1
    bidirectional: bool = True


@dataclass(kw_only=True, repr=False, eq=False)
class AttentionParameters(SliceParameters):
    """For a Transformer encoder that is trained from scratch.

    Parameters
    ----------
    hidden_size
        The width of each block. With attention, it must be a multiple of `n_heads`.
    n_layers
        The number of blocks.
    n_heads
        The number of attention heads.
    positions
        "relative" gives each head a bias for each distance. The others are absolute position
        embeddings.
    mixer
        What mixes the positions in each block: self-attention, a BiLSTM, or a
        depthwise-separable convolution over seven tokens.
    """

    hidden_size: PositiveInt = 128
    n_layers: PositiveInt = 2
    n_heads: PositiveInt = 8
    positions: Literal["relative", "sinusoidal", "learned"] = "relative"
    mixer: Literal["attention", "rnn", "conv"] = "attention"
