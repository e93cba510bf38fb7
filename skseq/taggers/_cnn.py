"""The convolutional tagger."""

from dataclasses import dataclass
from typing import Any

from .._utils import check_sizes
from ..base import PositionParameters
from ._embedding import EmbeddingTagger


@dataclass(kw_only=True, repr=False, eq=False)
class CNNTagger(PositionParameters, EmbeddingTagger):
    """Stacked dilated convolutions, with gates and skip connections, under a CRF.

    Unlike :class:`BiLSTMCRFTagger`, it sees a fixed stretch around each token, and
    computes all positions at once.

    It has the parameters and attributes of :class:`~skseq.base.PositionParameters` and
    :class:`EmbeddingTagger`, and the following.

    Parameters
    ----------
    hidden_size : int, default=128
    n_layers : int, default=4
    kernel_size : int, default=3
    max_dilation : int, default=4
        Dilations double from layer to layer up to this, and then start again from one.
    causal : bool, default=False
        Look only backwards, as a temporal convolutional network does. The CRF head,
        `linear_weight` and `bigrams` still look ahead.

    Examples
    --------
    >>> from skseq.datasets import make_ner
    >>> X, y = make_ner(200, random_state=0)
    >>> tagger = CNNTagger(max_epochs=10, random_state=0).fit(X, y)
    >>> tagger.predict([["Ada", "lives", "in", "Paris", "."]])[0]
    ['B-PER', 'O', 'O', 'B-LOC', 'O']
    """

    hidden_size: int = 128
    n_layers: int = 4
    kernel_size: int = 3
    max_dilation: int = 4
    causal: bool = False
    dropout: float = 0.3

    def _encoder(self) -> dict[str, Any]:
        sizes = check_sizes(
            self, "hidden_size", "n_layers", "kernel_size", "max_dilation"
        )
        return {
            "kind": "convolutional",
            "causal": bool(self.causal),
            **sizes,
            **self._positions(),
        }
