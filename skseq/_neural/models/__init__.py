"""Fitted networks as arrays and plain values, and prediction with them."""

from ._classifier import ClassifierModel
from ._generators import LanguageNetworkModel, Seq2SeqModel
from ._tagger import TaggerModel
