"""Transformers that add features to tokens."""

from ._gazetteer import Gazetteer
from ._token_features import TokenFeatures

__all__ = ["Gazetteer", "TokenFeatures"]
