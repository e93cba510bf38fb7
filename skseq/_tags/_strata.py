"""One class for each sentence, for splitters and samplers."""

import numpy as np

from .._compute import Array
from .._data import Labels
from ._detect import infer_scheme
from ._reading import Reading


def rarest_types(labels: Labels) -> Array:
    """Each sentence's rarest span type or, without a scheme, its rarest label.

    Types are numbered from the one in fewest sentences. A sentence with none comes last.
    """
    kinds = labels.codes if infer_scheme(labels) is None else Reading(labels).kind
    n_sentences, n_kinds = len(labels.offsets) - 1, int(kinds.max(initial=0)) + 1
    sentences = np.repeat(np.arange(n_sentences), np.diff(labels.offsets))
    sentences, kinds = np.divmod(
        np.unique((sentences * n_kinds + kinds)[kinds >= 0]), n_kinds
    )
    ranks = np.argsort(np.argsort(np.bincount(kinds), kind="stable"))
    strata = np.full(n_sentences, n_kinds)
    np.minimum.at(strata, sentences, ranks[kinds])
    return strata
