"""Fitting and scoring linear models. Their features come from `_features`.

For taggers, `_training` fits sparse `_weights` with `_lbfgs` on the CRF's or MEMM's `_objective`,
and `_crfsuite` with CRFsuite's online algorithms. For texts, `_text_model` is an `_svm` on n-grams.
A tagger's *feature* is an attribute paired with a state, and has one weight.
"""

from ._crfsuite import read_crfsuite_model, train_with_crfsuite
from ._lbfgs import Stopping
from ._objective import Baseline
from ._svm import fit_svm
from ._text_model import MARGIN_SCALE, NgramModel
from ._training import Features, Penalty, train
from ._weights import Weights
