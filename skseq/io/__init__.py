"""Reading and writing corpora and models."""

from ._conll import read_conll, write_conll
from ._conllu import read_conllu
from ._models import load, save

__all__ = ["load", "read_conll", "read_conllu", "save", "write_conll"]
