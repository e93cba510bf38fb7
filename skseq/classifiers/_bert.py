"""The classifier on a pretrained encoder."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._data import Sentences, Strings, Text
from .._inputs import SEPARATOR
from ..base import BertParameters
from ._neural import NeuralClassifier


@dataclass(kw_only=True, repr=False, eq=False)
class BertClassifier(BertParameters, NeuralClassifier):
    """A pretrained Hugging Face encoder, fine-tuned under the mean of its word pieces.

    The most accurate classifier, and by far the slowest. The encoder splits texts itself:
    `tokenizer` serves the n-gram path alone. With `pairs`, its separator stands between the
    two texts, and no word is marked.

    It has the parameters and attributes of :class:`~skseq.base.BertParameters` and
    :class:`NeuralClassifier`.

    Examples
    --------
    >>> X, y = ["a fine film", "so dull", "fine acting", "a dull plot"], [1, 0, 1, 0]
    >>> name = "google/bert_uncased_L-2_H-128_A-2"
    >>> BertClassifier(model_name=name, random_state=0).fit(X, y).predict(["fine"]).tolist()
    [1]
    """

    _epochs = 4, 20, 600

    def _units(self, texts: list[Text], tokens: Sentences) -> Sentences:
        whole = [text if isinstance(text, str) else " ".join(text) for text in texts]
        if self._pairs_:
            whole = list(map(SEPARATOR.join, zip(whole[::2], whole[1::2], strict=True)))
        return Sentences(Strings.pack(whole), np.arange(len(whole) + 1))

    def _begin(self, units: Sentences) -> tuple[Any, dict[str, Any], dict[str, Any]]:
        reader, design, weights = self._bert_inputs(None)
        return reader, design | {"pooling": "mean"}, weights
