"""The modules that networks are made of. They take tensors alone.

The names of their submodules and parameters are the keys of a saved model's weights.
"""

from . import _convolutional, _sru  # they register themselves with `build_encoder`
from ._bert import BertInputs, load_bert
from ._decoders import Decoder, DecoderState
from ._embeddings import Expansion, WordInputs
from ._encoders import Encoder, build_encoder, register_encoder, run_encoder
from ._filters import Filters
from ._heads import ChainHead, Head
from ._pooling import Pooling, pool, take
from ._positions import real_positions, sinusoids
from ._recurrent import Recurrent
from ._transformer import Memory, padding_biases
