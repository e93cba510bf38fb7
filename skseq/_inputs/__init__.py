"""The half of a network's input that needs no torch.

A *reader* turns sentences into arrays, and is what a saved model holds beside the weights.
The rest is index arithmetic, which torch and ONNX both follow.
"""

from ._constants import POOLING, TRANSFORMER, WINDOWS, WORD_INPUTS
from ._pieces import (
    FRAME_INPUTS,
    SEPARATOR,
    BertReader,
    PairTemplate,
    Pieces,
    inert_config,
)
from ._units import BOUNDARY, SPELLERS, Stream, Units
from ._windows import Windowing, Windows, filter_rows
from ._words import Bag, WordReader, Words, read_distinct

__all__ = [
    "BOUNDARY",
    "FRAME_INPUTS",
    "POOLING",
    "SEPARATOR",
    "SPELLERS",
    "TRANSFORMER",
    "WINDOWS",
    "WORD_INPUTS",
    "Bag",
    "BertReader",
    "PairTemplate",
    "Pieces",
    "Stream",
    "Units",
    "Windowing",
    "Windows",
    "WordReader",
    "Words",
    "filter_rows",
    "inert_config",
    "read_distinct",
]
