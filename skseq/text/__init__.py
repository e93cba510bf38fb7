"""Taggers on raw strings: spans by character offset, and Chinese words."""

from ._extractor import Adjustment, SpanExtractor
from ._segmenter import WordSegmenter

__all__ = ["Adjustment", "SpanExtractor", "WordSegmenter"]
