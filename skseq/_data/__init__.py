"""Validation, text as arrays, vocabularies, and writing files safely."""

from ._checks import (
    check_choice,
    check_number,
    check_sample_weight,
    check_share,
    check_sizes,
    draw_seed,
)
from ._files import StrPath, atomic_write
from ._history import History
from ._labels import Label, Labels, check_labels
from ._record import Record, are_offsets
from ._sentences import (
    WORD,
    Sentences,
    check_sentences,
    list_rows,
    ragged,
    split_ragged,
)
from ._sharing import SharesParameters, TakesVectors
from ._strings import Strings, join_hashes
from ._table import Table
from ._vectors import Vectors, read_vectors
from ._views import AFTER, BEFORE, View, apply_views, parse_view

__all__ = [
    "AFTER",
    "BEFORE",
    "WORD",
    "History",
    "Label",
    "Labels",
    "Record",
    "Sentences",
    "SharesParameters",
    "StrPath",
    "Strings",
    "Table",
    "TakesVectors",
    "Vectors",
    "View",
    "apply_views",
    "are_offsets",
    "atomic_write",
    "check_choice",
    "check_labels",
    "check_number",
    "check_sample_weight",
    "check_sentences",
    "check_share",
    "check_sizes",
    "draw_seed",
    "join_hashes",
    "list_rows",
    "parse_view",
    "ragged",
    "read_vectors",
    "split_ragged",
]
