"""Models that write text."""

from ._base import BaseGenerator
from ._language_model import LanguageModel
from ._seq2seq import Seq2Seq

__all__ = ["BaseGenerator", "LanguageModel", "Seq2Seq"]
