"""The tagger on a pretrained encoder."""

from dataclasses import dataclass

from .._data import Sentences
from .._neural.config import EpochBudget, TrainingConfig
from .._neural.inputs import AttributeVocabulary, Inputs
from .._utils import inherit_docs
from ..base import BertParameters
from ._neural import NeuralTagger


@inherit_docs("model_name", "max_epochs", "class_weight")
@dataclass(kw_only=True, repr=False, eq=False)
class BertCRFTagger(BertParameters, NeuralTagger):
    """A pretrained Hugging Face encoder, fine-tuned under a CRF.

    The most accurate tagger on small data, and by far the slowest. Give it words and
    labels: it splits the words into pieces itself, and tags each by its first. It needs the
    extra ``bert``.

    Parameters
    ----------
    max_epochs
        The number of passes over the data. None is 3, or up to 20 to make 300 steps.

    See Also
    --------
    BiLSTMCRFTagger : Far faster, and needs no download.
    CRFTagger : Fitted in seconds.

    References
    ----------
    Devlin, Chang, Lee and Toutanova (2019). BERT: pre-training of deep bidirectional
    Transformers for language understanding.

    Examples
    --------
    >>> from skseq.datasets import make_ner
    >>> X, y = make_ner(200, random_state=0)
    >>> name = "google/bert_uncased_L-2_H-128_A-2"
    >>> tagger = BertCRFTagger(model_name=name, max_epochs=8, random_state=0)
    >>> tagger.fit(X, y).predict([["Ada", "lives", "in", "Paris", "."]])[0]
    ['B-PER', 'O', 'O', 'B-LOC', 'O']
    """

    def _inputs(self, sentences: Sentences) -> Inputs:
        from .._neural.layers import load_bert

        extra = AttributeVocabulary.empty(["word.shape[0]"], sentences.shared_columns())
        return load_bert(self, extra)

    def _encoder_config(self) -> None:
        return None

    def _training_config(self) -> TrainingConfig:
        budget = EpochBudget(3, 20, n_steps=300)
        return TrainingConfig.from_estimator(self, budget=budget)
