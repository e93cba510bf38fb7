"""Joining the network's scores, the n-gram path's and the class weights, calibrated."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from .._linear import MARGIN_SCALE
from .._utils import Array, Record

#: How far the share, and the logarithms of the sharpness and of the shift's scale, tend to stray.
_SPREAD = np.array([0.1, 0.4, 0.2])
#: About how far a text's right class scores above the others.
_USUAL_LEAD = 4.0
#: What an offset may grow to without held-out texts to check it on.
_SAFE_RISE = 1.0
#: More than any offset.
_NO_LIMIT = 100.0


class ClassShift(NamedTuple):
    """What the class weights add to the scores.

    With exact probabilities, that would be their logarithms. But the hinge loss and label
    smoothing stop at a margin, so the texts of a common class all score about that much, however
    sure they are. A larger shift would give every one of them the rare class. So it levels off
    below the margin.
    """

    #: Relative to that of the commonest class.
    log_weights: Array
    label_smoothing: float
    #: The multiple of a small shift, and the share of the margin that a large one reaches.
    scale: float = 1.2
    limit: float = 0.8

    def offsets(self, share: float, margin_scale: float) -> Array:
        """For a blend with this share of the n-gram path."""
        smoothing = max(self.label_smoothing, 0.1)
        network = np.log1p(len(self.log_weights) * (1 - smoothing) / smoothing)
        margin = share * 2 * margin_scale + (1 - share) * network
        shifts = self.scale * self.log_weights
        return shifts / (1 + (shifts / (self.limit * margin)) ** 4) ** 0.25


@dataclass(eq=False, repr=False)
class Blend(Record):
    """``sharpness * ((1 - share) * network + share * margin_scale * linear + offsets)``."""

    share: float
    offsets: Array
    sharpness: float = 1.0
    #: Brings a support vector machine's margins to about the size of log probabilities.
    margin_scale: float = MARGIN_SCALE
    #: The largest offset that the held-out texts allow each class, if there were any.
    limits: Array | None = None

    def _is_consistent(self) -> bool:
        return self.limits is None or len(self.limits) == len(self.offsets)

    @classmethod
    def presumed(cls, share: float, n_classes: int) -> "Blend":
        """The blend without evidence. The more classes, the flatter both parts' scores."""
        return cls(share, np.zeros(n_classes), float(0.35 + 0.3 * np.log(n_classes)))

    def __call__(self, network: Array, linear: Array | None) -> Array:
        scores = network.astype(np.float64)
        if linear is not None:
            scores += self.share * (self.margin_scale * linear - scores)
        return self.sharpness * (scores + self.offsets)

    def with_classes(self, mixtures: Array, known: Array) -> "Blend":
        """For more classes, of which the `known` ones keep their offsets.

        A new class's scores are the mean of the known ones'. Its offset takes the right class's
        lead out of that mean, so that it starts where any wrong class stands.
        """
        offsets = self.offsets @ mixtures - _USUAL_LEAD / len(known)
        offsets[known] = self.offsets
        limits = offsets + _SAFE_RISE
        limits[known] = self._limits()
        return replace(self, offsets=offsets, limits=limits)

    def _limits(self) -> Array:
        if self.limits is None:
            return np.maximum(self.offsets, _SAFE_RISE)
        return self.limits

    def reweighted(self, old: Array, new: Array, label_smoothing: float) -> "Blend":
        """With what a change of the class weights does to the offsets."""

        def offsets(weights: Array) -> Array:
            logs = np.log(np.maximum(weights, 1e-9))
            return self.shifted(ClassShift(logs - logs.min(), label_smoothing)).offsets

        moved = self.offsets + offsets(new) - offsets(old)
        return replace(self, offsets=np.minimum(moved, self._limits()))

    def shifted(self, shift: ClassShift) -> "Blend":
        """With the offsets of these class weights."""
        return replace(self, offsets=shift.offsets(self.share, self.margin_scale))

    def capped(
        self, network: Array, linear: Array | None, labels: Array, counts: Array
    ) -> "Blend":
        """With each offset cut to where its class takes few held-out texts from the others.

        The fewer training texts a class has (`counts`), the less its scores can be trusted. With
        three it may take 1.5%, with ten 5% and with a hundred 25%; or half its share, if more. A
        class with half as many texts as the commonest is not rare, and may take all.
        """
        if len(counts) == 1:
            return self
        scores = self(network, linear) / self.sharpness
        second, best = np.split(np.partition(scores, -2)[:, -2:], 2, axis=1)
        gaps = np.where(scores == best, second, best) - (scores - self.offsets)
        budgets = np.maximum(counts / (counts + 100), counts / counts.sum()) / 2
        budgets = np.maximum(budgets, np.minimum(2 * counts / counts.max(), 1) ** 4)
        limits = np.full(len(counts), _NO_LIMIT)
        for label, own in enumerate(gaps.T):
            own = own[(labels != label) & (own > 0)]
            if len(own) and budgets[label] < 1:
                limits[label] = min(np.quantile(own, budgets[label]), _NO_LIMIT)
        return replace(self, offsets=np.minimum(self.offsets, limits), limits=limits)

    def calibrated(
        self,
        shift: ClassShift,
        network: Array,
        linear: Array | None,
        labels: Array,
        weights: Array,
        *,
        fit_share: bool,
    ) -> "Blend":
        """The most probable blend near this one, given texts that neither part trained on."""
        used = (labels >= 0) & (weights > 0)
        if not used.any():
            return self
        network = network[used]
        labels = labels[used]
        weights = weights[used] / weights.max()
        linear = None if linear is None else linear[used]
        # Uneven weights count as fewer texts.
        weights *= weights.sum() / (weights @ weights)

        def moved(x: Array) -> "Blend":
            share, sharpness = self.share + x[0], self.sharpness * np.exp(x[1])
            blend = replace(self, share=float(share), sharpness=float(sharpness))
            return blend.shifted(shift._replace(scale=shift.scale * np.exp(x[2])))

        def cost(x: Array) -> float:
            chances = special.log_softmax(moved(x)(network, linear), axis=1)
            surprise = -weights @ chances[np.arange(len(labels)), labels]
            return surprise + np.square(x / _SPREAD).sum() / 2

        shares = (-self.share, 1 - self.share) if fit_share else (0, 0)
        return moved(
            optimize.minimize(cost, np.zeros(3), bounds=[shares, (-4, 4), (-1, 1)]).x
        )
