"""Validation, text as arrays, vocabularies, and writing files safely."""

from ._checks import (
    check_choice,
    check_heads,
    check_number,
    check_sample_weight,
    check_share,
    check_sizes,
    check_validation,
    draw_seed,
)
from ._classes import MAX_LABELS, check_class_weight, check_classes, encode_classes
from ._column_names import RemembersColumns
from ._columns import Columns
from ._copies import near_copies
from ._drafts import drafting
from ._files import (
    MAX_MODEL_SIZE,
    StrPath,
    atomic_write,
    read_chunks,
    read_lines,
    remove_with_drafts,
)
from ._gensim import import_gensim
from ._history import History
from ._label_counts import LabelCounts, add_counts, stands_in_for, with_earlier
from ._labels import IGNORE_INDEX, IGNORED, Label, Labels, check_labels
from ._lineage import Lineage, Marked, mark_copies, marked_table
from ._record import Record, are_indices, are_offsets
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
from ._texts import (
    Pair,
    Text,
    check_pairs,
    check_strings,
    check_texts,
    check_tokenizer,
    has_token_lists,
    locate_tokens,
    split_texts,
)
from ._tokenizer import Tokens, tokenize
from ._vectors import Vectors, read_vectors
from ._views import (
    AFTER,
    BEFORE,
    View,
    apply_views,
    first_characters,
    lower_case,
    parse_view,
)

__all__ = [
    "AFTER",
    "BEFORE",
    "IGNORED",
    "IGNORE_INDEX",
    "MAX_LABELS",
    "MAX_MODEL_SIZE",
    "WORD",
    "Columns",
    "History",
    "Label",
    "LabelCounts",
    "Labels",
    "Lineage",
    "Marked",
    "Pair",
    "Record",
    "RemembersColumns",
    "Sentences",
    "SharesParameters",
    "StrPath",
    "Strings",
    "Table",
    "TakesVectors",
    "Text",
    "Tokens",
    "Vectors",
    "View",
    "add_counts",
    "apply_views",
    "are_indices",
    "are_offsets",
    "atomic_write",
    "check_choice",
    "check_class_weight",
    "check_classes",
    "check_heads",
    "check_labels",
    "check_number",
    "check_pairs",
    "check_sample_weight",
    "check_sentences",
    "check_share",
    "check_sizes",
    "check_strings",
    "check_texts",
    "check_tokenizer",
    "check_validation",
    "drafting",
    "draw_seed",
    "encode_classes",
    "first_characters",
    "has_token_lists",
    "import_gensim",
    "join_hashes",
    "list_rows",
    "locate_tokens",
    "lower_case",
    "mark_copies",
    "marked_table",
    "near_copies",
    "parse_view",
    "ragged",
    "read_chunks",
    "read_lines",
    "read_vectors",
    "remove_with_drafts",
    "split_ragged",
    "split_texts",
    "stands_in_for",
    "tokenize",
    "with_earlier",
]
