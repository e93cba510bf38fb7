"""Matrix products on a CPU, with weights that are laid out once. It imports no torch."""

from ._linear import NO_ARRAY, PackedLinear, multiply, new_tile
from ._tiles import HAS_TILES
