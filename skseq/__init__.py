"""Fast scikit-learn estimators for tagging sequences and classifying short texts."""

from ._meta import predict_nbest, predict_partitions, predict_spans
from .io import load, save

__version__ = "0.1.0"
__all__ = ["load", "predict_nbest", "predict_partitions", "predict_spans", "save"]
