"""The parameters that several kinds of estimator share, each declared and checked once."""

from ._bert import BertParameters
from ._encoders import AttentionParameters, RecurrentParameters
from ._inputs import InputParameters
from ._running import ProgressParameters, ThreadParameters
from ._training import TrainingParameters

__all__ = [
    "AttentionParameters",
    "BertParameters",
    "InputParameters",
    "ProgressParameters",
    "RecurrentParameters",
    "ThreadParameters",
    "TrainingParameters",
]
