"""The Transformer tagger."""

from dataclasses import dataclass

from ..base import AttentionParameters
from ._embedding import EmbeddingTagger


@dataclass(kw_only=True, repr=False, eq=False)
class AttentionTagger(AttentionParameters, EmbeddingTagger):
    """A Transformer encoder, trained from scratch, under a CRF.

    For a pretrained one, see :class:`BertCRFTagger`.

    It has the parameters and attributes of :class:`~skseq.base.AttentionParameters` and
    :class:`EmbeddingTagger`.

    Examples
    --------
    >>> from skseq.datasets import make_ner
    >>> X, y = make_ner(200, random_state=0)
    >>> tagger = AttentionTagger(max_epochs=10, random_state=0).fit(X, y)
    >>> tagger.predict([["Ada", "lives", "in", "Paris", "."]])[0]
    ['B-PER', 'O', 'O', 'B-LOC', 'O']
    """

    dropout: float = 0.2
