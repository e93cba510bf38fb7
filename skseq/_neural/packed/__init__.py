"""Matrix products on a CPU, with weights that are laid out once. It imports no torch."""

from ._activations import sigmoid, tanh
from ._linear import (
    GELU,
    IDENTITY,
    TANH,
    PackedLinear,
    multiply,
    new_codes,
    new_tile,
    quantize_rows,
    write_panels,
)
from ._tiles import HAS_TILES
