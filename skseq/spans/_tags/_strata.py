"""One class for each sentence, for splitters and samplers."""

from typing import Any

import numpy as np

from ..._data import Labels
from ..._utils import Array
from ._detect import infer_scheme
from ._names import LabelNames, name_labels
from ._reading import ParsedTags
from ._schemes import OUTSIDE
from ._unprefixed import likely_names


def rarest_types(labels: Labels, label_names: LabelNames) -> tuple[Array, list[Any]]:
    """Each sentence's rarest span type or, without a scheme, its rarest label.

    Types are numbered from the one in fewest sentences. A sentence with none comes last.
    Also returns the name for each number.
    """
    labels = name_labels(labels, likely_names(labels, label_names))
    type_ids, names = labels.codes, labels.values
    if infer_scheme(labels) is not None:
        reading = ParsedTags(labels)
        type_ids, names = reading.type_ids, reading.types
    n_sentences, n_types = len(labels.offsets) - 1, max(len(names), 1)
    sentences = np.repeat(np.arange(n_sentences), np.diff(labels.offsets))
    pairs = np.unique((sentences * n_types + type_ids)[type_ids >= 0])
    sentences, type_ids = np.divmod(pairs, n_types)
    order = np.argsort(np.bincount(type_ids, minlength=len(names)), kind="stable")
    strata = np.full(n_sentences, len(names))
    np.minimum.at(strata, sentences, np.argsort(order)[type_ids])
    return strata, [*(names[k] for k in order), OUTSIDE]
