"""The tagger on a pretrained encoder."""

import os
from dataclasses import dataclass
from typing import Any

from .._data import Sentences, StrPath, check_number
from ._neural import NeuralTagger


@dataclass(kw_only=True, repr=False, eq=False)
class BertCRFTagger(NeuralTagger):
    """A pretrained Hugging Face encoder, fine-tuned under a CRF.

    The most accurate tagger on small data, and by far the slowest. It needs the extra
    ``bert``. Give it words and labels: it splits the words into pieces itself, and tags
    each by its first. A saved model holds the encoder and loads offline.

    It has the parameters and attributes of :class:`NeuralTagger` and
    :class:`BaseTagger`, and the following. `learning_rate` is that of the head, and
    `window` counts word pieces.

    Parameters
    ----------
    model_name : str or path, default="google-bert/bert-base-multilingual-cased"
        A name on the Hugging Face Hub, or a folder. The default reads English and Chinese.
    n_fine_tune_layers : int, default=None
        Train only this many of the top layers; by default the whole encoder.
    encoder_learning_rate : float, default=5e-5

    Examples
    --------
    >>> from skseq.datasets import make_ner
    >>> X, y = make_ner(200, random_state=0)
    >>> name = "google/bert_uncased_L-2_H-128_A-2"
    >>> tagger = BertCRFTagger(model_name=name, max_epochs=8, random_state=0)
    >>> tagger.fit(X, y).predict([["Ada", "lives", "in", "Paris", "."]])[0]
    ['B-PER', 'O', 'O', 'B-LOC', 'O']
    """

    model_name: StrPath = "google-bert/bert-base-multilingual-cased"
    n_fine_tune_layers: int | None = None
    encoder_learning_rate: float = 5e-5
    optimizer: str = "adamw"
    dropout: float = 0.1
    mixed_precision: bool = True

    _epochs = 3, 20, 300

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number(
            self.encoder_learning_rate, "encoder_learning_rate", 0, strict=True
        )
        if self.n_fine_tune_layers is not None:
            check_number(self.n_fine_tune_layers, "n_fine_tune_layers", 0, integer=True)

    def _begin(
        self, sentences: Sentences
    ) -> tuple[Any, dict[str, Any], dict[str, Any]]:
        from .._neural import Bag, BertReader

        extra = Bag.blank(["word.shape[0]"], sentences.shared_columns())
        reader, weights = BertReader.download(os.fspath(self.model_name), extra)
        design = {
            "inputs": {"extra_dim": self.extra_dim, "window": self.window},
            "encoder": None,
        }
        return (
            reader,
            design,
            {f"inputs.pretrained.{name}": w for name, w in weights.items()},
        )

    def _prepare(self, network: Any) -> float:
        network.inputs.fine_tune(self.n_fine_tune_layers)
        return self.encoder_learning_rate
