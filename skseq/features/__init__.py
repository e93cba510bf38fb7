"""Transformers that add features to tokens, or describe whole texts."""

from ._adapters import TextColumn, TextEmbedder
from ._gazetteer import Gazetteer
from ._token_features import TokenFeatures
from ._topics import TopicFeatures

__all__ = ["Gazetteer", "TextColumn", "TextEmbedder", "TokenFeatures", "TopicFeatures"]
