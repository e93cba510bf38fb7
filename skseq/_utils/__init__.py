"""What every layer uses: kernel compilation, threads, validation, files and progress."""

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
from ._atomic_fit import atomic_fit
from ._atomics import atomic_add, atomic_load
from ._docstrings import inherit_docs
from ._files import (
    MAX_MODEL_SIZE,
    StrPath,
    atomic_write,
    is_stream,
    remove_with_temp_files,
)
from ._gensim import import_gensim
from ._history import History
from ._jit import inline_kernel, kernel, reduction_kernel
from ._memory import gc_paused
from ._ranges import (
    Constraint,
    Fraction,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    Probability,
    Range,
    check_parameters,
    check_value,
    checked,
)
from ._record import Record, are_indices, are_offsets
from ._text_files import SourceFile, TextFile, open_output, suffix_of
from ._threads import Workers, available_threads, split_by_size
from ._validation import (
    check_sample_weight,
    check_validation,
    draw_seed,
)
