"""Reading and writing corpora and models."""

from ._formats import (
    read_brat,
    read_conll,
    read_conllu,
    read_csv,
    read_fasttext,
    read_jsonl,
    read_labelled_lines,
    read_segmented,
    read_tagged,
    write_conll,
    write_jsonl,
)
from ._models import load, save

__all__ = [
    "load",
    "read_brat",
    "read_conll",
    "read_conllu",
    "read_csv",
    "read_fasttext",
    "read_jsonl",
    "read_labelled_lines",
    "read_segmented",
    "read_tagged",
    "save",
    "write_conll",
    "write_jsonl",
]
