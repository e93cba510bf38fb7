"""From a text's neighbours to the scores of the classes."""

from dataclasses import dataclass, field

import numpy as np

from .._utils import Array, Record, are_indices


@dataclass(eq=False, repr=False)
class Voting(Record):
    """The indexed texts as voters.

    Attributes
    ----------
    rows, labels, weights : arrays
        Each text's row in the training data, its class, and the weight of its vote.
    priors : array
        Each class's share of the training weight.
    calibration : array
        The logarithms of the factors of the scores, of the floor and of the `shared_floor`.
    power : float
        A weighted vote is the similarity to this power.
    weighted_floor, uniform_floor : float
        What each class gets beside its votes, for each kind of vote.
    shared_floor : float
        The share of all votes that each class gets too.
    """

    rows: Array
    labels: Array
    weights: Array
    priors: Array
    calibration: Array = field(default_factory=lambda: np.zeros(3))
    power: float = 3
    weighted_floor: float = 1e-3
    uniform_floor: float = 0.1
    shared_floor: float = 0.01

    def _is_consistent(self) -> bool:
        return (
            len(self.rows) == len(self.labels) == len(self.weights)
            and are_indices(self.labels, len(self.priors))
            and min(self.rows.min(), self.weights.min(), self.priors.min()) >= 0
            and bool(np.isclose(self.priors.sum(), 1))
            and len(self.calibration) == 3
            and bool((np.abs(self.calibration) < 50).all())
        )

    def votes(
        self, similarities: Array, found: Array, least: float, *, uniform: bool
    ) -> Array:
        """Each class's total, from the neighbours that are at least this similar."""
        sizes = self.weights[found] * (found >= 0) * (similarities >= least)
        if not uniform:
            sizes *= similarities**self.power
        n_texts, n_classes = len(found), len(self.priors)
        cells = np.arange(n_texts)[:, None] * n_classes + self.labels[found]
        totals = np.bincount(cells.ravel(), sizes.ravel(), n_texts * n_classes)
        return totals.reshape(-1, n_classes)

    def logits(self, votes: Array, *, uniform: bool) -> Array:
        """Increasing in the votes, and nearly equal where all of those are slight.

        However strong the vote, a share of it goes to the classes that no neighbour has.
        """
        scale, slight, shared = np.exp(self.calibration)
        floor = slight * (self.uniform_floor if uniform else self.weighted_floor)
        floor += shared * self.shared_floor * votes.sum(axis=1, keepdims=True)
        return scale * np.log(votes + floor)
