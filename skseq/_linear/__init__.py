"""Linear models: from tokens to attributes, from attributes to scores, and training.

An *attribute* is a name such as ``word.suffix3[0]:ing``, with a value that is usually
one. A *feature* is an attribute paired with a state, and has a weight. Attributes are
looked up by the hash of their name, so no Python string is made for them.

Whole texts have their own, simpler attributes: n-grams, for `NgramModel` and `Index`.
"""

from ._bm25 import Index
from ._crfsuite import read_crfsuite_model, train_with_crfsuite
from ._defaults import resolve_templates
from ._dense import VectorContext, WindowVectors
from ._encoder import Encoder, Rows
from ._lbfgs import Stopping
from ._ngrams import Folded, Ngrams
from ._objective import Baseline
from ._svm import fit_svm
from ._templates import BIAS, Templates
from ._text_model import MARGIN_SCALE, NgramModel
from ._training import Features, Penalty, train
from ._weights import Weights

__all__ = [
    "BIAS",
    "MARGIN_SCALE",
    "Baseline",
    "Encoder",
    "Features",
    "Folded",
    "Index",
    "NgramModel",
    "Ngrams",
    "Penalty",
    "Rows",
    "Stopping",
    "Templates",
    "VectorContext",
    "Weights",
    "WindowVectors",
    "fit_svm",
    "read_crfsuite_model",
    "resolve_templates",
    "train",
    "train_with_crfsuite",
]
