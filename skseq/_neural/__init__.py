"""The neural stack: inputs, then an encoder, then a head, trained by one loop.

Importing this package imports torch. Between the parts, a batch is flat: a tensor of
shape (n_tokens, width), with the sentences' lengths in a NumPy array on the host. Only
the encoders see padding.
"""

from ._bert import download_bert
from ._checkpoint import Checkpoint
from ._classifying import ClassifierModel, ClassifierNetwork, Texts
from ._crf import CRFLoss, PlacedTargets, best_paths, kernels_work
from ._device import advising, resolve_device, seeded, using_threads
from ._language import LanguageNetwork, LanguageNetworkModel, stream_batches
from ._ranks import Ranks
from ._tagging import TaggerModel, TaggerNetwork
from ._tracing import trace
from ._training import OPTIMIZERS, Schedule, length_batches, train
from ._translating import Seq2SeqModel, Seq2SeqNetwork

__all__ = [
    "OPTIMIZERS",
    "CRFLoss",
    "Checkpoint",
    "ClassifierModel",
    "ClassifierNetwork",
    "LanguageNetwork",
    "LanguageNetworkModel",
    "PlacedTargets",
    "Ranks",
    "Schedule",
    "Seq2SeqModel",
    "Seq2SeqNetwork",
    "TaggerModel",
    "TaggerNetwork",
    "Texts",
    "advising",
    "best_paths",
    "download_bert",
    "kernels_work",
    "length_batches",
    "resolve_device",
    "seeded",
    "stream_batches",
    "trace",
    "train",
    "using_threads",
]
