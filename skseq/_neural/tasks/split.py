"""A classifier's targets: which texts train, which are held out, and how their weights act."""

from typing import NamedTuple, Self

import numpy as np

from ..._data import WORD, Lineage, Sentences, choose_holdout
from ..._utils import Array

#: The network and the linear model both give a rare class less than its share, since new texts
#: have few of its words. This much of the classes' log ratio is given back.
_RARITY_BONUS = 0.15


class Split(NamedTuple):
    """Arrays with an entry for each text; the caller's validation texts come last.

    Attributes
    ----------
    labels : int array
    initial_sample_weights, sample_weights : float array
        Each text's weight in the loss, while the held-out texts are left out, and at the end.
    held_out : int array
        The indices of the texts that calibrate the probabilities.
    held_out_weights : float array
        Their weights in a score.
    is_temporary : bool
        Whether they join the training later. If not, they also serve for early stopping.
    log_class_weights : float array
        The logarithm of each class's typical weight, over that of the commonest class, and a
        little more for a rare class.
    """

    labels: Array
    initial_sample_weights: Array
    sample_weights: Array
    held_out: Array
    held_out_weights: Array
    is_temporary: bool
    log_class_weights: Array

    @classmethod
    def with_holdout(
        cls,
        labels: Array,
        weights: Array,
        n_classes: int,
        tokens: Sentences,
        lineage: Lineage,
        temporary: bool,
    ) -> Self:
        """Some of the training texts are held out: more of small data, if only for a while."""
        share = np.clip(100 / len(lineage.originals()), 0.1, 0.25) if temporary else 0.1
        held, rest = choose_holdout(
            tokens.column(WORD).distinct()[1],
            tokens.offsets,
            labels,
            np.arange(len(tokens) + 1),
            lineage,
            share=float(share),
            split_clusters=True,
        )
        relative, logs = factor_weights(labels, weights, n_classes)
        initial = np.zeros_like(relative)
        initial[rest] = relative[rest]
        temporary = temporary and len(held) > 0
        final = relative if temporary else initial
        return cls(labels, initial, final, held, weights[held], temporary, logs)

    @classmethod
    def with_validation(
        cls,
        labels: Array,
        weights: Array,
        n_classes: int,
        val_labels: Array,
        val_weights: Array,
    ) -> Self:
        """The caller gave texts for validation."""
        relative, logs = factor_weights(labels, weights, n_classes)
        relative = np.append(relative, np.zeros(len(val_labels)))
        held = np.arange(len(labels), len(relative))
        labels = np.append(labels, val_labels)
        return cls(labels, relative, relative, held, val_weights, False, logs)


def factor_weights(
    labels: Array, weights: Array, n_classes: int
) -> tuple[Array, Array]:
    """Each weight over its class's geometric mean, and the `log_class_weights`.

    Weighting the loss has little effect once the training loss is near zero. So what a whole
    class shares is added to its score instead, as a logarithm.
    """
    logs = np.log(weights)
    counts = np.bincount(labels, minlength=n_classes)
    means = np.bincount(labels, logs, n_classes) / np.maximum(counts, 1)
    totals = means + np.log(np.maximum(counts, 1))
    offsets = means - _RARITY_BONUS * totals
    offsets = np.where(counts > 0, offsets - offsets[counts.argmax()], 0)
    return np.exp(logs - means[labels]), offsets


def weighted_accuracy(scores: Array, labels: Array, weights: Array) -> float:
    """The share of the weight whose label scores highest; zero if there is no weight."""
    hits = scores.argmax(axis=1) == labels
    return float(hits @ weights / (weights.sum() or 1))
