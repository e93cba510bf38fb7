"""Fast paths: numba on the CPU, and Triton on CUDA. Each is tested against plain torch."""

from ._attention import flat_attention
from ._bert import PackedBert
from ._convolution import add_gated
from ._crf import CRFLoss, DeviceTargets, best_paths, kernels_work
from ._dropout import dropout_mask
from ._filters import MaxFilters, word_terms
from ._lstm import flat_lstm
from ._norm import LayerNorm
from ._pooling import MaxPool
from ._prediction import current_prediction, map_chunks, predicting
from ._products import Linear, keep_packed, linear, needs_round_rows, packs_weights
from ._row_adam import RowAdam
from ._spelling import max_over_spans
from ._sru import SRURecurrence
