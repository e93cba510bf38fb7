"""The user's data as checked arrays: sentences, texts, labels, the tokenizer and holdouts."""

from ._classes import MAX_LABELS, check_class_weight, check_classes, encode_classes
from ._columns import Columns
from ._copies import near_copies
from ._hash_index import HashIndex
from ._holdout import choose_holdout
from ._label_counts import LabelCounts, is_representative, update_counts
from ._labels import IGNORE_INDEX, IGNORED, Labels, check_labels
from ._lazy import LazySentences
from ._lineage import Lineage, Marked, mark_copies, marked_table, with_marks_of
from ._sentences import (
    LINE_BREAK,
    WORD,
    Coded,
    Sentences,
    check_sentences,
    list_rows,
    ragged,
    split_ragged,
)
from ._strings import Strings, join_hashes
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
from ._views import (
    AFTER,
    BEFORE,
    View,
    apply_views,
    decode_character,
    first_characters,
    lower_case,
    parse_view,
)
