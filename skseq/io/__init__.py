"""Reading and writing corpora and models."""

from ._formats import (
    read_conll,
    read_conllu,
    read_csv,
    read_jsonl,
    read_segmented,
    write_conll,
)
from ._models import load, save

__all__ = [
    "load",
    "read_conll",
    "read_conllu",
    "read_csv",
    "read_jsonl",
    "read_segmented",
    "save",
    "write_conll",
]
