"""The encoders that taggers and classifiers both use."""

from dataclasses import dataclass
from typing import Any

from .._data import check_choice, check_sizes


@dataclass(kw_only=True, repr=False, eq=False)
class RecurrentParameters:
    """For a recurrent encoder.

    Parameters
    ----------
    cell : {"lstm", "gru", "rnn"}, default="lstm"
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
        check_choice(self.cell, "cell", ["lstm", "gru", "rnn"])
        options = {"cell": self.cell, "bidirectional": bool(self.bidirectional)}
        return {
            "kind": "recurrent",
            **options,
            **check_sizes(self, "hidden_size", "n_layers"),
        }


@dataclass(kw_only=True, repr=False, eq=False)
class AttentionParameters:
    """For a Transformer encoder that is trained from scratch.

    Parameters
    ----------
    hidden_size : int, default=128
        A multiple of `n_heads`.
    n_layers : int
    n_heads : int, default=8
    positions : {"relative", "sinusoidal", "learned"}, default="relative"
        The last two are absolute positions.
    """

    hidden_size: int = 128
    n_layers: int = 2
    n_heads: int = 8
    positions: str = "relative"

    def _encoder(self) -> dict[str, Any]:
        check_choice(self.positions, "positions", ["relative", "sinusoidal", "learned"])
        sizes = check_sizes(self, "hidden_size", "n_layers", "n_heads", "window")
        if self.hidden_size % self.n_heads:
            raise ValueError(
                f"hidden_size={self.hidden_size} must be a multiple of n_heads={self.n_heads}."
            )
        return {"kind": "transformer", "positions": self.positions, **sizes}
