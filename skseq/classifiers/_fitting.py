"""The steps of a neural classifier's fit that depend on which texts are held out."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from .._data import Sentences
from .._linear import NgramModel
from .._utils import Array, offsets_of, split_by_size
from ._blend import Blend, ClassShift
from ._roles import Roles


def fit_ngrams(
    start: NgramModel | None,
    tokens: Sentences,
    expansion: sparse.csr_array,
    roles: Roles,
    text_ids: Array,
    seed: int,
) -> tuple[NgramModel, Array]:
    """The n-gram path, and its scores for the held-out texts as if it had not seen them."""
    if start is None:
        start = NgramModel.blank(expansion.shape[1], len(roles.offsets))
    start = start.learn(tokens.take(np.flatnonzero(roles.late)))
    counted = start.count(tokens, expansion)
    model = start.fit(counted, roles.labels, roles.early, text_ids, seed)
    scores = model.scores(counted)[roles.held]
    if roles.rejoin:
        model = start.fit(counted, roles.labels, roles.late, text_ids, seed)
    return model, scores


def weighted_accuracy(scores: Array, labels: Array, weights: Array) -> float:
    """The share of the weight whose label scores highest; zero if there is no weight."""
    hits = scores.argmax(axis=1) == labels
    return float(hits @ weights / (weights.sum() or 1))


@dataclass
class HeldOut:
    """What the held-out texts say of a network in training."""

    network: Any
    #: All texts, on the network's device, and their lengths.
    data: Any
    lengths: Array
    roles: Roles
    #: The n-gram path's scores for the held-out texts.
    linear: Array | None
    presumed: Blend
    shift: ClassShift
    fits_share: bool
    block_limit: int

    def scores(self) -> Array:
        """The network's, as it is now."""
        held = self.roles.held
        parts = split_by_size(offsets_of(self.lengths[held]), self.block_limit)
        return np.vstack(
            [self.network.scores(self.data, held[slice(*part)]) for part in parts]
        )

    def calibrate(self, scores: Array) -> Blend:
        """The blend that suits these scores of the network."""
        labels, weights = self.roles.labels[self.roles.held], self.roles.importance
        blend = self.presumed.calibrated(
            self.shift, scores, self.linear, labels, weights, fit_share=self.fits_share
        )
        return blend.capped(scores, self.linear, labels, self._counts())

    def uncalibrated(self) -> Blend:
        """The blend where nothing is held out. A class of few texts gets less of its offset."""
        counts, offsets = self._counts(), self.presumed.offsets
        damped = np.minimum(offsets, offsets * counts / (counts + 0.5))
        return replace(self.presumed, offsets=damped, limits=None)

    def _counts(self) -> Array:
        trained = self.roles.labels[self.roles.late > 0]
        return np.bincount(trained, minlength=len(self.roles.offsets))

    def accuracy(self) -> float:
        """That of the calibrated blend, with the texts' weights."""
        scores, roles = self.scores(), self.roles
        blended = self.calibrate(scores)(scores, self.linear)
        return weighted_accuracy(blended, roles.labels[roles.held], roles.importance)
