"""The recurrent tagger."""

from dataclasses import dataclass

from ..base import RecurrentParameters
from ._embedding import EmbeddingTagger


@dataclass(kw_only=True, repr=False, eq=False)
class BiLSTMCRFTagger(RecurrentParameters, EmbeddingTagger):
    """A bidirectional recurrent network under a CRF.

    The first neural tagger to try. It gains most over :class:`CRFTagger` with
    pretrained `embeddings`.

    It has the parameters and attributes of :class:`~skseq.base.RecurrentParameters` and
    :class:`EmbeddingTagger`.

    Examples
    --------
    >>> from skseq.datasets import make_ner
    >>> X, y = make_ner(200, random_state=0)
    >>> tagger = BiLSTMCRFTagger(max_epochs=10, random_state=0).fit(X, y)
    >>> tagger.predict([["Ada", "lives", "in", "Paris", "."]])[0]
    ['B-PER', 'O', 'O', 'B-LOC', 'O']
    """
