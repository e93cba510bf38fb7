"""The parameters that several kinds of estimator share, each declared and checked once."""

from ._bert import BertParameters
from ._encoders import AttentionParameters, RecurrentParameters
from ._inputs import InputParameters
from ._running import ProgressParameters, ThreadParameters
from ._texts import TextParameters
from ._training import TrainingParameters

__all__ = [
    "AttentionParameters",
    "BertParameters",
    "InputParameters",
    "ProgressParameters",
    "RecurrentParameters",
    "TextParameters",
    "ThreadParameters",
    "TrainingParameters",
]
