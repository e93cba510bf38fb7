"""The encoders that taggers and classifiers both use."""

from dataclasses import dataclass
from typing import Any

from .._inputs import TRANSFORMER
from .._utils import check_choice, check_heads, check_sizes


@dataclass(kw_only=True, repr=False, eq=False)
class SliceParameters:
    """For an encoder that can work in two levels, on long input.

    Parameters
    ----------
    slice_size : int, default=None
        Encode slices of this many tokens side by side, then the sequence of slices, and add
        the two. That is sliced recurrence, or a hierarchical Transformer. `window` then counts
        slices.
    """

    slice_size: int | None = None

    def _slicing(self) -> dict[str, Any]:
        return {} if self.slice_size is None else check_sizes(self, "slice_size")


@dataclass(kw_only=True, repr=False, eq=False)
class PositionParameters:
    """For a convolutional encoder, which by itself does not know where it stands.

    Parameters
    ----------
    positions : {"learned", "sinusoidal"} or None, default=None
        Add a vector for each of the first `window` places.
    """

    positions: str | None = None

    def _positions(self) -> dict[str, Any]:
        check_choice(self.positions, "positions", [None, "learned", "sinusoidal"])
        return {"positions": self.positions, **check_sizes(self, "window")}


@dataclass(kw_only=True, repr=False, eq=False)
class RecurrentParameters(SliceParameters):
    """For a recurrent encoder, beside :class:`SliceParameters`.

    Parameters
    ----------
    cell : {"lstm", "gru", "rnn", "sru"}, default="lstm"
        "sru" is the simple recurrent unit, whose recurrence is element by element.
    hidden_size : int, default=128
        In each direction.
    n_layers : int, default=1
    bidirectional : bool, default=True
    """

    cell: str = "lstm"
    hidden_size: int = 128
    n_layers: int = 1
    bidirectional: bool = True

    def _encoder(self) -> dict[str, Any]:
        check_choice(self.cell, "cell", ["lstm", "gru", "rnn", "sru"])
        options = check_sizes(self, "hidden_size", "n_layers") | self._slicing()
        options["bidirectional"] = bool(self.bidirectional)
        if self.cell == "sru":
            return {"kind": "sru", **options, **check_sizes(self, "window")}
        return {"kind": "recurrent", "cell": self.cell, **options}


@dataclass(kw_only=True, repr=False, eq=False)
class AttentionParameters(SliceParameters):
    """For a Transformer encoder that is trained from scratch, beside :class:`SliceParameters`.

    Parameters
    ----------
    hidden_size : int, default=128
        A multiple of `n_heads`.
    n_layers : int
    n_heads : int, default=8
    positions : {"relative", "sinusoidal", "learned"}, default="relative"
        The last two are absolute positions.
    mixer : {"attention", "rnn", "conv"}, default="attention"
        What mixes the positions in each block: self-attention, a BiLSTM, or a
        depthwise-separable convolution over seven tokens.
    """

    hidden_size: int = 128
    n_layers: int = 2
    n_heads: int = 8
    positions: str = "relative"
    mixer: str = "attention"

    def _encoder(self) -> dict[str, Any]:
        check_choice(self.positions, "positions", ["relative", "sinusoidal", "learned"])
        check_choice(self.mixer, "mixer", ["attention", "rnn", "conv"])
        sizes = check_sizes(self, "hidden_size", "n_layers", "n_heads", "window")
        if self.mixer == "attention":
            check_heads(self.hidden_size, self.n_heads)
        options = {"positions": self.positions, "mixer": self.mixer, **TRANSFORMER}
        return {"kind": "transformer", **options, **sizes, **self._slicing()}
