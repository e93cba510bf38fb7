"""The neural stack: inputs, then an encoder, then a head, trained by one loop.

Importing this package imports torch. Between the parts, a batch is flat: a tensor of
shape (n_tokens, width), with the sentences' lengths in a NumPy array on the host. Only
the encoders see padding. A *reader* is the fitted half of an input layer: it turns
sentences into arrays, and is what a saved model holds beside the weights.
"""

from ._bert import BertReader
from ._checkpoint import Checkpoint
from ._classifying import ClassifierModel, ClassifierNetwork, Texts
from ._device import resolve_device, seeded, using_threads
from ._holdout import choose_holdout
from ._readers import Bag, WordReader
from ._tagging import TaggerModel, TaggerNetwork
from ._training import OPTIMIZERS, Schedule, length_batches, train

__all__ = [
    "OPTIMIZERS",
    "Bag",
    "BertReader",
    "Checkpoint",
    "ClassifierModel",
    "ClassifierNetwork",
    "Schedule",
    "TaggerModel",
    "TaggerNetwork",
    "Texts",
    "WordReader",
    "choose_holdout",
    "length_batches",
    "resolve_device",
    "seeded",
    "train",
    "using_threads",
]
