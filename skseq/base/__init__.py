"""The parameters that several estimators share, each declared and described once.

These classes only declare. Each estimator's own docstring lists all its parameters.
"""

from ._bert import BertParameters
from ._column_names import RemembersColumns as RemembersColumns
from ._encoders import (
    AttentionParameters,
    PositionParameters,
    RecurrentParameters,
    SliceParameters,
)
from ._inputs import InputParameters, VectorParameters
from ._running import ProgressParameters, ThreadParameters
from ._sharing import SharesParameters as SharesParameters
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
    "VectorParameters",
]
