"""The recurrent tagger."""

from dataclasses import dataclass
from typing import Any

from .._data import check_choice
from ._embedding import EmbeddingTagger


@dataclass(kw_only=True, repr=False, eq=False)
class BiLSTMCRFTagger(EmbeddingTagger):
    """A bidirectional recurrent network under a CRF.

    The first neural tagger to try. It gains most over :class:`CRFTagger` with
    pretrained `embeddings`.

    It has the parameters and attributes of :class:`EmbeddingTagger`,
    :class:`NeuralTagger` and :class:`BaseTagger`, and the following.

    Parameters
    ----------
    cell : {"lstm", "gru", "rnn"}, default="lstm"
    hidden_size : int, default=128
        In each direction.
    n_layers : int, default=1
    bidirectional : bool, default=True

    Examples
    --------
    >>> from skseq.datasets import make_ner
    >>> X, y = make_ner(200, random_state=0)
    >>> tagger = BiLSTMCRFTagger(max_epochs=10, random_state=0).fit(X, y)
    >>> tagger.predict([["Ada", "lives", "in", "Paris", "."]])[0]
    ['B-PER', 'O', 'O', 'B-LOC', 'O']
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
            **self._sizes("hidden_size", "n_layers"),
        }
