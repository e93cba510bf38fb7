"""From a text's neighbours to the scores of the classes."""

from dataclasses import dataclass, field

import numpy as np

from .._utils import Array, Record, are_indices


@dataclass(eq=False, repr=False)
class Voting(Record):
    """How the indexed texts vote.

    Attributes
    ----------
    rows, labels, weights : arrays
        Each text's row in the training data, its class, and the weight of its vote.
    priors : array
        Each class's share of the training weight.
    calibration : array
        The logarithms of three fitted factors: of the logits, the floor and `shared_floor`.
    power : float
        A weighted vote is the similarity to this power.
    weighted_floor, uniform_floor : float
        Additive smoothing of each class's total, for weighted and for uniform votes.
    shared_floor : float
        The share of all votes that is also added to each class.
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
        self, similarities: Array, neighbors: Array, minimum: float, *, uniform: bool
    ) -> Array:
        """Each class's total, from the neighbours that are at least this similar."""
        votes = self.weights[neighbors] * (neighbors >= 0) * (similarities >= minimum)
        if not uniform:
            votes *= similarities**self.power
        n_texts, n_classes = len(neighbors), len(self.priors)
        cells = np.arange(n_texts)[:, None] * n_classes + self.labels[neighbors]
        totals = np.bincount(cells.ravel(), votes.ravel(), n_texts * n_classes)
        return totals.reshape(-1, n_classes)

    def logits(self, votes: Array, *, uniform: bool) -> Array:
        """The scaled logarithms of the smoothed votes; nearly equal if all votes are small.

        However strong the vote, a share of it goes to the classes that no neighbour has.
        """
        scale, floor_factor, shared_factor = np.exp(self.calibration)
        floor = floor_factor * (self.uniform_floor if uniform else self.weighted_floor)
        floor += shared_factor * self.shared_floor * votes.sum(axis=1, keepdims=True)
        return scale * np.log(votes + floor)
