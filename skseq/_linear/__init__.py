"""Linear models: the CRF and MEMM objectives, L-BFGS, and the n-gram SVM.

A *feature* is an attribute (see `_features`) paired with a state, and has a weight.
"""

from ._crfsuite import read_crfsuite_model, train_with_crfsuite
from ._lbfgs import Stopping
from ._objective import Baseline
from ._svm import fit_svm
from ._text_model import MARGIN_SCALE, NgramModel
from ._training import Features, Penalty, train
from ._weights import Weights
