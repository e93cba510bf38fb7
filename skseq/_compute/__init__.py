"""What every numba kernel shares: compilation, SIMD vectors and threads."""

from . import _simd as simd
from ._arrays import (
    LANES,
    Array,
    aligned_empty,
    longest_run,
    offsets_of,
    padded_width,
    ranges,
    take_runs,
)
from ._jit import inline_kernel, kernel, reduction_kernel
from ._memory import without_collections
from ._threads import Workers, split_by_size

__all__ = [
    "LANES",
    "Array",
    "Workers",
    "aligned_empty",
    "inline_kernel",
    "kernel",
    "longest_run",
    "offsets_of",
    "padded_width",
    "ranges",
    "reduction_kernel",
    "simd",
    "split_by_size",
    "take_runs",
    "without_collections",
]
