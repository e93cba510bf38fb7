"""Estimators that give each token of a sentence a label."""

from ._base import BaseTagger
from ._crf import CRFTagger
from ._hmm import HMMTagger
from ._hmm_model import HMMModel as HMMModel
from ._linear import LinearModel as LinearModel
from ._linear import LinearTagger
from ._memm import MEMMTagger
from ._states import StateSpace as StateSpace

# The names that are imported but not listed are those of records in saved models.
__all__ = ["BaseTagger", "CRFTagger", "HMMTagger", "LinearTagger", "MEMMTagger"]
