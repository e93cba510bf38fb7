"""A pretrained encoder, and how much of it to tune."""

import os
from dataclasses import dataclass
from typing import Any

from .._inputs import WINDOWS
from .._utils import StrPath, check_number
from ._training import TrainingParameters


@dataclass(kw_only=True, repr=False, eq=False)
class BertParameters(TrainingParameters):
    """For a pretrained Hugging Face encoder, which needs the extra ``bert``.

    A saved model holds the encoder and loads offline. Of the
    :class:`TrainingParameters`, `learning_rate` is that of the head, and `window` counts
    word pieces.

    Parameters
    ----------
    model_name : str or path
        A name on the Hugging Face Hub, or a folder. The default reads English and Chinese.
    n_fine_tune_layers : int, default=None
        Train only this many of the top layers; by default the whole encoder.
    encoder_learning_rate : float
    """

    model_name: StrPath = "google-bert/bert-base-multilingual-cased"
    n_fine_tune_layers: int | None = None
    encoder_learning_rate: float = 5e-5
    weight_decay: float = 0.01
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

    def _bert_inputs(
        self, extra: Any, **options: Any
    ) -> tuple[Any, dict[str, Any], dict[str, Any]]:
        """A blank reader, the design of the inputs and encoder, and pretrained weights."""
        from .._neural import download_bert

        reader, weights = download_bert(os.fspath(self.model_name), extra)
        design = {
            "inputs": {"window": self.window, **WINDOWS, **options},
            "encoder": None,
        }
        return (
            reader,
            design,
            {f"inputs.pretrained.{name}": w for name, w in weights.items()},
        )

    def _memory_advice(self) -> str:
        tuned = "all" if self.n_fine_tune_layers is None else self.n_fine_tune_layers
        return f"{super()._memory_advice()} or n_fine_tune_layers (now {tuned})"

    def _prepare(self, network: Any) -> float:
        network.inputs.fine_tune(self.n_fine_tune_layers)
        return self.encoder_learning_rate
