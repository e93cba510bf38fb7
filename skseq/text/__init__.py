"""Taggers on raw strings: spans by character offset, and Chinese words."""

from ._alignment import Adjustment, Alignment
from ._extractor import SpanExtractor
from ._fitted import reads_line_breaks as reads_line_breaks
from ._segmenter import WordSegmenter

__all__ = ["Adjustment", "Alignment", "SpanExtractor", "WordSegmenter"]
