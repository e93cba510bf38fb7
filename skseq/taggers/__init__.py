"""Estimators that give each token of a sentence a label."""

from ._attention import AttentionTagger
from ._base import BaseTagger
from ._bert import BertCRFTagger
from ._bilstm import BiLSTMCRFTagger
from ._cnn import CNNTagger
from ._crf import CRFTagger
from ._embedding import EmbeddingTagger
from ._hmm import HMMTagger
from ._linear import LinearTagger
from ._memm import MEMMTagger
from ._neural import NeuralTagger

__all__ = [
    "AttentionTagger",
    "BaseTagger",
    "BertCRFTagger",
    "BiLSTMCRFTagger",
    "CNNTagger",
    "CRFTagger",
    "EmbeddingTagger",
    "HMMTagger",
    "LinearTagger",
    "MEMMTagger",
    "NeuralTagger",
]
