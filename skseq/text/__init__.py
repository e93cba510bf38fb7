"""Taggers on raw strings: spans by character offset, and Chinese words."""

from ._alignment import Adjustment, Alignment
from ._extractor import SpanExtractor
from ._segmenter import WordSegmenter

__all__ = ["Adjustment", "Alignment", "SpanExtractor", "WordSegmenter"]
