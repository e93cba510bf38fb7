"""The half of a network's input that needs no torch.

A *reader* turns sentences into arrays, and is what a saved model holds beside the weights.
The rest is index arithmetic, which torch and ONNX both follow.
"""

from ._pieces import SEPARATOR, BertReader, Pieces
from ._units import BOUNDARY, SPELLERS, Stream, Units
from ._windows import Windows, filter_rows
from ._words import (
    SPELLING_SPAN,
    SPELLING_WINDOW,
    Bag,
    WordReader,
    Words,
    read_distinct,
)

__all__ = [
    "BOUNDARY",
    "SEPARATOR",
    "SPELLERS",
    "SPELLING_SPAN",
    "SPELLING_WINDOW",
    "Bag",
    "BertReader",
    "Pieces",
    "Stream",
    "Units",
    "Windows",
    "WordReader",
    "Words",
    "filter_rows",
    "read_distinct",
]
