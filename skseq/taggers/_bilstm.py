"""The recurrent tagger."""

from dataclasses import dataclass

from .._neural.config import EncoderConfig, recurrent_config
from .._utils import inherit_docs
from ..base import RecurrentParameters
from ._embedding import EmbeddingTagger


@inherit_docs("embeddings", "max_epochs", "class_weight")
@dataclass(kw_only=True, repr=False, eq=False)
class BiLSTMCRFTagger(RecurrentParameters, EmbeddingTagger):
    """A bidirectional recurrent network under a CRF.

    The first neural tagger to try. It gains most over :class:`CRFTagger` with
    pretrained `embeddings`.

    See Also
    --------
    CRFTagger : Faster, and often as accurate without word vectors.
    BertCRFTagger : More accurate on small data, and far slower.

    References
    ----------
    Huang, Xu and Yu (2015). Bidirectional LSTM-CRF models for sequence tagging.

    Ma and Hovy (2016). End-to-end sequence labeling via bi-directional LSTM-CNNs-CRF.

    Examples
    --------
    >>> from skseq.datasets import make_ner
    >>> X, y = make_ner(200, random_state=0)
    >>> tagger = BiLSTMCRFTagger(max_epochs=10, random_state=0).fit(X, y)
    >>> tagger.predict([["Ada", "lives", "in", "Paris", "."]])[0]
    ['B-PER', 'O', 'O', 'B-LOC', 'O']
    """

    def _encoder_config(self) -> EncoderConfig:
        return recurrent_config(self)
