"""Looking into models and labels. The displays need the extra ``plot``."""

from ._displays import HistoryDisplay, SpanConfusionDisplay, TransitionDisplay
from ._explanations import Contribution, feature_contributions, token_attributions
from ._html import Highlighted, highlight
from ._label_errors import LabelError, find_label_errors

__all__ = [
    "Contribution",
    "Highlighted",
    "HistoryDisplay",
    "LabelError",
    "SpanConfusionDisplay",
    "TransitionDisplay",
    "feature_contributions",
    "find_label_errors",
    "highlight",
    "token_attributions",
]
