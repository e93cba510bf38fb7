"""Tags and spans as flat arrays: schemes, their detection, parsing, and counting matches."""

from ._counts import SpanCounts, count_spans, parse_for_scoring, token_accuracy
from ._detect import fitting_scheme, infer_scheme, resolve_scheme
from ._names import LabelNames, name_labels
from ._offsets import (
    Triple,
    are_spans,
    check_span,
    check_spans,
    count_matches,
    outer_first,
    trim_spans,
    word_spans,
)
from ._reading import ParsedTags, require_tags
from ._schemes import (
    CONTINUING,
    OPENING,
    OUTSIDE,
    check_scheme,
    join_tag,
    prefix_for,
    split_tag,
)
from ._strata import rarest_types
from ._unprefixed import (
    check_unambiguous,
    declared_names,
    io_names,
    likely_names,
    span_names,
)
