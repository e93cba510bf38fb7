"""The convolutional tagger."""

from dataclasses import dataclass

from .._neural.config import ConvolutionalConfig
from .._utils import Fraction, PositiveInt, inherit_docs
from ..base import PositionParameters
from ._embedding import EmbeddingTagger


@inherit_docs("embeddings", "max_epochs", "class_weight")
@dataclass(kw_only=True, repr=False, eq=False)
class CNNTagger(PositionParameters, EmbeddingTagger):
    """Stacked dilated convolutions, with gates and skip connections, under a CRF.

    Unlike :class:`BiLSTMCRFTagger`, it sees a fixed stretch around each token, and
    computes all positions at once.

    Parameters
    ----------
    hidden_size
        The width of each layer.
    n_layers
        The number of convolutions.
    kernel_size
        The number of positions that each one sees.
    max_dilation
        Dilations double from layer to layer up to this, and then start again from one.
    causal
        Look only backwards, as a temporal convolutional network does. The CRF head,
        `linear_weight` and `bigrams` still look ahead.

    See Also
    --------
    BiLSTMCRFTagger : Reads the whole sentence for each token.
    CRFTagger : Faster, and often as accurate without word vectors.

    References
    ----------
    Strubell, Verga, Belanger and McCallum (2017). Fast and accurate entity recognition with
    iterated dilated convolutions.

    Examples
    --------
    >>> from skseq.datasets import make_ner
    >>> X, y = make_ner(200, random_state=0)
    >>> tagger = CNNTagger(max_epochs=10, random_state=0).fit(X, y)
    >>> tagger.predict([["Ada", "lives", "in", "Paris", "."]])[0]
    ['B-PER', 'O', 'O', 'B-LOC', 'O']
    """

    hidden_size: PositiveInt = 128
    n_layers: PositiveInt = 4
    kernel_size: PositiveInt = 3
    max_dilation: PositiveInt = 4
    causal: bool = False
    dropout: Fraction = 0.3

    def _encoder_config(self) -> ConvolutionalConfig:
        return ConvolutionalConfig.from_estimator(self)
