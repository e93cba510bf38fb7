"""The classifier on a pretrained encoder."""

from dataclasses import dataclass

from .._data import Sentences
from .._neural.config import EpochBudget, TrainingConfig
from .._neural.inputs import Inputs
from .._utils import inherit_docs
from ..base import BertParameters
from ._neural import NeuralClassifier


@inherit_docs("model_name", "max_epochs", "class_weight")
@dataclass(kw_only=True, repr=False, eq=False)
class BertClassifier(BertParameters, NeuralClassifier):
    """A pretrained Hugging Face encoder, fine-tuned under the mean of its word pieces.

    The most accurate classifier, and by far the slowest. The encoder splits texts itself:
    `tokenizer` serves the linear path alone. With `pairs`, its separator stands between the
    two texts, and no word is marked. It needs the extra ``bert``.

    Parameters
    ----------
    max_epochs
        The number of passes over the data. None is 4, or up to 20 to make 600 steps.

    See Also
    --------
    CNNClassifier : Far faster, and needs no download.

    References
    ----------
    Devlin, Chang, Lee and Toutanova (2019). BERT: pre-training of deep bidirectional
    Transformers for language understanding.

    Examples
    --------
    >>> X, y = ["a fine film", "so dull", "fine acting", "a dull plot"], [1, 0, 1, 0]
    >>> name = "google/bert_uncased_L-2_H-128_A-2"
    >>> BertClassifier(model_name=name, random_state=0).fit(X, y).predict(["fine"]).tolist()
    [1]
    """

    _keeps_texts_whole = True

    def _inputs(self, tokens: Sentences) -> Inputs:
        from .._neural.layers import load_bert

        return load_bert(self, None)

    def _encoder_config(self) -> None:
        return None

    def _training_config(self) -> TrainingConfig:
        budget = EpochBudget(4, 20, n_steps=600)
        return TrainingConfig.from_estimator(self, budget=budget)
