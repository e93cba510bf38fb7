"""One class for each sentence or text, for splitters and samplers."""

from typing import Any

import numpy as np

from ..._data import check_labels, list_rows
from ..._utils import Array, offsets_of
from ._detect import infer_scheme
from ._names import LabelNames, name_labels
from ._offsets import are_spans, check_spans
from ._reading import ParsedTags
from ._schemes import OUTSIDE
from ._unprefixed import likely_names


def _types(y: Any, label_names: LabelNames) -> tuple[Array, Array, list[Any]]:
    """Each span's or token's type, negative for none; the rows' offsets; and the types' names."""
    if are_spans(rows := list_rows(y, "y")):
        spans = check_spans(rows)
        given = [label for row in spans for *_, label in row]
        names, type_ids = np.unique(np.array(given, object), return_inverse=True)
        return type_ids, offsets_of(list(map(len, spans))), names.tolist()
    labels = check_labels(rows)
    labels = name_labels(labels, likely_names(labels, label_names))
    if infer_scheme(labels) is None:
        return labels.codes, labels.offsets, labels.values
    reading = ParsedTags(labels)
    return reading.type_ids, labels.offsets, reading.types


def rarest_types(y: Any, label_names: LabelNames) -> tuple[Array, list[Any]]:
    """The rarest span type in each row of tags or of spans; without a scheme, the rarest label.

    Types are numbered from the one in fewest rows. A row with none comes last.
    Also returns the name for each number.
    """
    type_ids, offsets, names = _types(y, label_names)
    n_sentences, n_types = len(offsets) - 1, max(len(names), 1)
    sentences = np.repeat(np.arange(n_sentences), np.diff(offsets))
    pairs = np.unique((sentences * n_types + type_ids)[type_ids >= 0])
    sentences, type_ids = np.divmod(pairs, n_types)
    order = np.argsort(np.bincount(type_ids, minlength=len(names)), kind="stable")
    strata = np.full(n_sentences, len(names))
    np.minimum.at(strata, sentences, np.argsort(order)[type_ids])
    return strata, [*(names[k] for k in order), OUTSIDE]
