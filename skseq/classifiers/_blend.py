"""Joining the network's scores, the n-gram path's and the class weights, calibrated."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import optimize, special

from .._compute import Array
from .._data import Record

#: How far the share, and the logarithms of the sharpness and the lean, tend to stray.
_SPREAD = np.array([0.1, 0.4, 0.2])


@dataclass(eq=False, repr=False)
class Blend(Record):
    """``sharpness * ((1 - share) * network + share * linear)``, plus a multiple of `offsets`.

    With exact probabilities that multiple would be one. But where the scores are too
    flat, so is what they hold of the classes' sizes; so it grows with the sharpness.
    """

    share: float
    offsets: Array
    sharpness: float = 1.0
    lean: float = 1.1
    #: Brings a support vector machine's margins to about the size of log probabilities.
    margin_scale: float = 4.0

    @classmethod
    def presumed(cls, share: float, offsets: Array) -> "Blend":
        """The blend without evidence. The more classes, the flatter both parts' scores."""
        return cls(share, offsets, float(0.35 + 0.3 * np.log(len(offsets))))

    def __call__(self, network: Array, linear: Array | None) -> Array:
        scores = network.astype(np.float64)
        if linear is not None:
            scores += self.share * (self.margin_scale * linear - scores)
        return (
            self.sharpness * scores + self.lean * max(self.sharpness, 1) * self.offsets
        )

    def calibrated(
        self,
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
            share = self.share + x[0]
            sharpness = self.sharpness * np.exp(x[1])
            lean = self.lean * np.exp(x[2])
            return replace(
                self, share=float(share), sharpness=float(sharpness), lean=float(lean)
            )

        def cost(x: Array) -> float:
            chances = special.log_softmax(moved(x)(network, linear), axis=1)
            surprise = -weights @ chances[np.arange(len(labels)), labels]
            return surprise + np.square(x / _SPREAD).sum() / 2

        shares = (-self.share, 1 - self.share) if fit_share else (0, 0)
        return moved(
            optimize.minimize(cost, np.zeros(3), bounds=[shares, (-4, 4), (-1, 1)]).x
        )
