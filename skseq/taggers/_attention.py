"""The Transformer tagger."""

from dataclasses import dataclass
from typing import Any

from .._data import check_choice
from ._embedding import EmbeddingTagger


@dataclass(kw_only=True, repr=False, eq=False)
class AttentionTagger(EmbeddingTagger):
    """A Transformer encoder, trained from scratch, under a CRF.

    For a pretrained one, see :class:`BertCRFTagger`.

    It has the parameters and attributes of :class:`EmbeddingTagger`,
    :class:`NeuralTagger` and :class:`BaseTagger`, and the following.

    Parameters
    ----------
    hidden_size : int, default=128
        A multiple of `n_heads`.
    n_layers : int, default=2
    n_heads : int, default=8
    positions : {"relative", "sinusoidal", "learned"}, default="relative"
        The last two are absolute positions.

    Examples
    --------
    >>> from skseq.datasets import make_ner
    >>> X, y = make_ner(200, random_state=0)
    >>> tagger = AttentionTagger(max_epochs=10, random_state=0).fit(X, y)
    >>> tagger.predict([["Ada", "lives", "in", "Paris", "."]])[0]
    ['B-PER', 'O', 'O', 'B-LOC', 'O']
    """

    hidden_size: int = 128
    n_layers: int = 2
    n_heads: int = 8
    positions: str = "relative"
    dropout: float = 0.2
    input_dropout: float = 0.5

    def _encoder(self) -> dict[str, Any]:
        check_choice(self.positions, "positions", ["relative", "sinusoidal", "learned"])
        sizes = self._sizes("hidden_size", "n_layers", "n_heads", "window")
        if self.hidden_size % self.n_heads:
            raise ValueError(
                f"hidden_size={self.hidden_size} must be a multiple of n_heads={self.n_heads}."
            )
        return {"kind": "transformer", "positions": self.positions, **sizes}
