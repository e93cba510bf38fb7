"""A pretrained encoder, and how much of it to tune."""

from dataclasses import dataclass
from typing import Any, Literal

from .._utils import (
    Fraction,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    StrPath,
    check_parameters,
)
from ._training import TrainingParameters


@dataclass(kw_only=True, repr=False, eq=False)
class BertParameters(TrainingParameters):
    """For a pretrained Hugging Face encoder.

    Parameters
    ----------
    model_name : str or path
        A name on the Hugging Face Hub, or a folder. The default reads English and Chinese. A
        saved model holds the encoder, and loads offline.
    n_fine_tune_layers
        Train only this many of the top layers. None trains the whole encoder. The others run
        without dropout.
    encoder_learning_rate
        The peak learning rate of the pretrained weights.
    learning_rate
        The peak learning rate of the head. None is 0.003 for Adam, 0.002 for RMSprop and 0.2
        for SGD.
    window
        Longer input runs as overlapping windows of this many word pieces, or of as many as the
        encoder takes.
    dropout
        The dropout rate before the head. The encoder keeps its own.
    precision
        That of prediction, which can be changed without a refit. "int8" rounds the encoder's
        weights and inputs to 8 bits: about twice as fast, with slightly other probabilities. It
        applies to BERT, DistilBERT, ELECTRA and the RoBERTas on an x86 CPU with AVX2; elsewhere
        prediction stays in float32.
    """

    model_name: StrPath = "google-bert/bert-base-multilingual-cased"
    n_fine_tune_layers: NonNegativeInt | None = None
    encoder_learning_rate: PositiveFloat = 5e-5
    weight_decay: NonNegativeFloat = 0.01
    dropout: Fraction = 0.1
    mixed_precision: bool = True
    precision: Literal["float32", "int8"] = "float32"

    def _prediction_options(self) -> tuple[Any, ...]:
        check_parameters(self, "precision")  # it can change after a fit
        return *super()._prediction_options(), self.precision
