"""Which texts train and which are held out, and how their weights take effect."""

from typing import NamedTuple

import numpy as np

from .._data import WORD, Lineage, Sentences
from .._utils import Array
from ._examples import Examples

#: Both paths give a rare class less than its share, since new texts have few of its words. This
#: much of the classes' log ratio is given back.
_RARITY_BONUS = 0.15


class Roles(NamedTuple):
    """The part of each text in a fit; validation texts stand after the training ones.

    Attributes
    ----------
    labels : int array
    early, late : float array
        Each text's weight in the loss, before and after the held-out texts rejoin.
    held : int array
    importance : float array
        The weight of each held-out text in a score.
    rejoin : bool
    offsets : float array
        The logarithm of each class's typical weight, over that of the commonest class, and a
        little more for a rare class.
    """

    labels: Array
    early: Array
    late: Array
    held: Array
    importance: Array
    rejoin: bool
    offsets: Array

    @classmethod
    def with_holdout(
        cls,
        examples: Examples,
        tokens: Sentences,
        lineage: Lineage,
        n_classes: int,
        rejoin: bool,
    ) -> "Roles":
        """Some of the training texts are held out: more of small data, if they rejoin."""
        from .._data import choose_holdout

        share = np.clip(100 / len(lineage.originals()), 0.1, 0.25) if rejoin else 0.1
        held, rest = choose_holdout(
            tokens.column(WORD).distinct()[1],
            tokens.offsets,
            examples.labels,
            np.arange(len(tokens) + 1),
            lineage,
            share=float(share),
            insist=True,
        )
        weights, offsets = split_weights(examples, n_classes)
        early = np.zeros_like(weights)
        early[rest] = weights[rest]
        rejoin = rejoin and len(held) > 0
        late = weights if rejoin else early
        return cls(
            examples.labels, early, late, held, examples.weights[held], rejoin, offsets
        )

    @classmethod
    def with_validation(
        cls, examples: Examples, given: Examples, n_classes: int
    ) -> "Roles":
        """The caller gave texts for validation."""
        weights, offsets = split_weights(examples, n_classes)
        weights = np.append(weights, np.zeros(len(given.texts)))
        labels = np.append(examples.labels, given.labels)
        held = np.arange(len(examples.texts), len(labels))
        return cls(labels, weights, weights, held, given.weights, False, offsets)


def split_weights(examples: Examples, n_classes: int) -> tuple[Array, Array]:
    """Split each weight into its class's geometric mean, and the rest for the loss.

    A model that fits its training texts hardly feels their weights. So what a whole class
    shares is added to its score instead, as a logarithm.
    """
    logs = np.log(examples.weights)
    counts = np.bincount(examples.labels, minlength=n_classes)
    means = np.bincount(examples.labels, logs, n_classes) / np.maximum(counts, 1)
    totals = means + np.log(np.maximum(counts, 1))
    offsets = means - _RARITY_BONUS * totals
    offsets = np.where(counts > 0, offsets - offsets[counts.argmax()], 0)
    return np.exp(logs - means[examples.labels]), offsets
