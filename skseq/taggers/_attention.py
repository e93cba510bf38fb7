"""The Transformer tagger."""

from dataclasses import dataclass

from .._neural.config import TransformerConfig
from .._utils import Fraction, inherit_docs
from ..base import AttentionParameters
from ._embedding import EmbeddingTagger


@inherit_docs("embeddings", "max_epochs", "class_weight")
@dataclass(kw_only=True, repr=False, eq=False)
class AttentionTagger(AttentionParameters, EmbeddingTagger):
    """A Transformer encoder, trained from scratch, under a CRF.

    See Also
    --------
    BiLSTMCRFTagger : The first neural tagger to try.
    BertCRFTagger : A pretrained Transformer.

    References
    ----------
    Vaswani et al. (2017). Attention is all you need.

    Examples
    --------
    >>> from skseq.datasets import make_ner
    >>> X, y = make_ner(200, random_state=0)
    >>> tagger = AttentionTagger(max_epochs=10, random_state=0).fit(X, y)
    >>> tagger.predict([["Ada", "lives", "in", "Paris", "."]])[0]
    ['B-PER', 'O', 'O', 'B-LOC', 'O']
    """

    dropout: Fraction = 0.2

    def _encoder_config(self) -> TransformerConfig:
        return TransformerConfig.from_estimator(self)
