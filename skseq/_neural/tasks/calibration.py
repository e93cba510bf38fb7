"""From a classifier's scores to calibrated probabilities."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from ..._utils import Array, Record, kernel

#: The prior's standard deviations: of the linear weight, and of the logarithms of the inverse
#: temperature and of the shift's scale.
_PRIOR_STD = np.array([0.1, 0.4, 0.2])
#: About how far a text's right class scores above the others.
_TYPICAL_MARGIN = 4.0
#: What an offset may grow to without held-out texts to check it on.
_UNCHECKED_LIMIT = 1.0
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

    def offsets(self, linear_weight: float, margin_scale: float) -> Array:
        """For a blend with this weight of the linear model."""
        smoothing = max(self.label_smoothing, 0.1)
        network = np.log1p(len(self.log_weights) * (1 - smoothing) / smoothing)
        margin = linear_weight * 2 * margin_scale + (1 - linear_weight) * network
        shifts = self.scale * self.log_weights
        return shifts / (1 + (shifts / (self.limit * margin)) ** 4) ** 0.25


@dataclass(eq=False, repr=False)
class Blend(Record):
    """Joins the network's scores, the linear model's and the class weights into logits::

        (1 - linear_weight) * network + linear_weight * margin_scale * linear + offsets

    all times `inverse_temperature`.
    """

    linear_weight: float
    offsets: Array
    inverse_temperature: float
    #: Brings a support vector machine's margins to about the size of log probabilities.
    margin_scale: float
    #: The largest offset that the held-out texts allow each class, if there were any.
    limits: Array | None = None

    def _is_consistent(self) -> bool:
        return self.limits is None or len(self.limits) == len(self.offsets)

    @classmethod
    def prior(
        cls, linear_weight: float, n_classes: int, margin_scale: float
    ) -> "Blend":
        """The blend without evidence. The more classes, the flatter both parts' scores."""
        inverse_temperature = float(0.35 + 0.3 * np.log(n_classes))
        return cls(
            linear_weight, np.zeros(n_classes), inverse_temperature, margin_scale
        )

    def __call__(self, network: Array, linear: Array | None) -> Array:
        weight = 0.0 if linear is None else float(self.linear_weight)
        factors = (
            1 - weight,
            weight * self.margin_scale,
            float(self.inverse_temperature),
        )
        logits, other = np.empty(network.shape), network if linear is None else linear
        _blend(network, other, self.offsets, *factors, logits)
        return logits

    @staticmethod
    def link(logits: Array) -> Array:
        """The probabilities."""
        probabilities = np.empty(logits.shape)
        _softmax(logits, probabilities)
        return probabilities

    def with_classes(self, mixtures: Array, known: Array) -> "Blend":
        """For more classes, of which the `known` ones keep their offsets.

        A new class's scores are the mean of the known ones'. Its offset takes the right class's
        margin out of that mean, so that it starts where any wrong class stands.
        """
        offsets = self.offsets @ mixtures - _TYPICAL_MARGIN / len(known)
        offsets[known] = self.offsets
        limits = offsets + _UNCHECKED_LIMIT
        limits[known] = self._limits()
        return replace(self, offsets=offsets, limits=limits)

    def _limits(self) -> Array:
        if self.limits is None:
            return np.maximum(self.offsets, _UNCHECKED_LIMIT)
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
        offsets = shift.offsets(self.linear_weight, self.margin_scale)
        return replace(self, offsets=offsets)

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
        scores = self(network, linear) / self.inverse_temperature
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
        fit_linear_weight: bool,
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

        def candidate(x: Array) -> "Blend":
            blend = replace(
                self,
                linear_weight=float(self.linear_weight + x[0]),
                inverse_temperature=float(self.inverse_temperature * np.exp(x[1])),
            )
            return blend.shifted(shift._replace(scale=shift.scale * np.exp(x[2])))

        def cost(x: Array) -> float:
            log_proba = special.log_softmax(candidate(x)(network, linear), axis=1)
            nll = -weights @ log_proba[np.arange(len(labels)), labels]
            return nll + np.square(x / _PRIOR_STD).sum() / 2

        weight = self.linear_weight
        bounds = [
            (-weight, 1 - weight) if fit_linear_weight else (0, 0),
            (-4, 4),
            (-1, 1),
        ]
        return candidate(optimize.minimize(cost, np.zeros(3), bounds=bounds).x)


# For one text, or few classes, these two take a fraction of NumPy's time.
@kernel
def _blend(
    network: Array,
    linear: Array,
    offsets: Array,
    network_factor: float,
    linear_factor: float,
    inverse_temperature: float,
    logits: Array,
) -> None:
    for i in range(len(logits)):
        for k in range(logits.shape[1]):
            score = network_factor * network[i, k] + linear_factor * linear[i, k]
            logits[i, k] = inverse_temperature * (score + offsets[k])


@kernel
def _softmax(logits: Array, probabilities: Array) -> None:
    for i in range(len(logits)):
        row, top, total = probabilities[i], -np.inf, 0.0
        for k in range(len(row)):
            top = max(top, logits[i, k])
        for k in range(len(row)):
            row[k] = np.exp(logits[i, k] - top)
            total += row[k]
        for k in range(len(row)):
            row[k] /= total
