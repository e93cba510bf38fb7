"""The tagger on a pretrained encoder."""

from dataclasses import dataclass
from typing import Any

from .._data import Sentences
from .._inputs import Bag
from ..base import BertParameters
from ._neural import NeuralTagger


@dataclass(kw_only=True, repr=False, eq=False)
class BertCRFTagger(BertParameters, NeuralTagger):
    """A pretrained Hugging Face encoder, fine-tuned under a CRF.

    The most accurate tagger on small data, and by far the slowest. Give it words and
    labels: it splits the words into pieces itself, and tags each by its first.

    It has the parameters and attributes of :class:`~skseq.base.BertParameters` and
    :class:`NeuralTagger`.

    Examples
    --------
    >>> from skseq.datasets import make_ner
    >>> X, y = make_ner(200, random_state=0)
    >>> name = "google/bert_uncased_L-2_H-128_A-2"
    >>> tagger = BertCRFTagger(model_name=name, max_epochs=8, random_state=0)
    >>> tagger.fit(X, y).predict([["Ada", "lives", "in", "Paris", "."]])[0]
    ['B-PER', 'O', 'O', 'B-LOC', 'O']
    """

    def _begin(
        self, sentences: Sentences
    ) -> tuple[Any, dict[str, Any], dict[str, Any]]:
        extra = Bag.blank(["word.shape[0]"], sentences.shared_columns())
        return self._bert_inputs(extra, extra_dim=self.extra_dim)
