"""Inference on a linear chain, on arrays alone.

Conventions, for K states and a width W, which is K rounded up to whole SIMD vectors:

- ``emissions`` is float32 of shape (n_tokens, W): all sentences end to end, with minus
  infinity in the padding columns and wherever a state is forbidden.
- ``offsets`` is int64: sentence s is rows ``offsets[s]:offsets[s + 1]``, and may be empty.
- ``transitions[i, j]`` scores state i followed by state j.
- A path's score is the sum of its start, emission, transition and end scores. Its
  probability is proportional to the exponential of that.
- A `Chain` holds its transitions packed, and kernels read them so; see `_packed`.
- A loss is a weighted sum over sentences, not a mean.
"""

from ._forward_backward import forward_backward, segment_probabilities
from ._local import memm_loss, normalize_locally
from ._loss import Loss, Targets, crf_loss
from ._masks import Masks, as_mask
from ._nbest import nbest
from ._scores import Chain, pad
from ._viterbi import viterbi
