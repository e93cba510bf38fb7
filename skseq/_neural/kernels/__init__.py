"""Fast paths: numba on the CPU, and Triton on CUDA. Each is tested against plain torch."""

from ._attention import flat_attention
from ._crf import CRFLoss, DeviceTargets, best_paths, kernels_work
from ._dropout import dropout_mask
from ._filters import MaxFilters, word_terms
from ._lstm import flat_lstm
from ._pooling import MaxPool
from ._products import Linear, linear
from ._row_adam import RowAdam
from ._sru import SRURecurrence
