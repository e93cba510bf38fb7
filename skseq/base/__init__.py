"""The parameters that several kinds of estimator share, each declared and checked once."""

from ._bert import BertParameters
from ._column_names import RemembersColumns as RemembersColumns
from ._encoders import (
    AttentionParameters,
    PositionParameters,
    RecurrentParameters,
    SliceParameters,
)
from ._inputs import InputParameters
from ._running import ProgressParameters, ThreadParameters
from ._sharing import SharesParameters as SharesParameters
from ._sharing import TakesVectors as TakesVectors
from ._texts import TextParameters
from ._training import TrainingParameters

__all__ = [
    "AttentionParameters",
    "BertParameters",
    "InputParameters",
    "PositionParameters",
    "ProgressParameters",
    "RecurrentParameters",
    "SliceParameters",
    "TextParameters",
    "ThreadParameters",
    "TrainingParameters",
]
