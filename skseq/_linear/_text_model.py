"""A linear classifier of texts: a support vector machine on weighted n-grams."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from .._data import Sentences
from .._features import Folded, Ngrams
from .._utils import Array, Record, offsets_of
from ._anchoring import anchor_strengths
from ._correction import fit_correction
from ._svm import fit_svm

#: The length of a text's vector of each kind, and the value of its constant feature.
_LENGTHS = {"phrases": 1.0, "skips": 0.45, "pieces": 0.7}
_CONSTANT, _COST = 0.3, 0.7
#: The most weights for one kind of n-gram. Past that, the rarest n-grams are left out.
_MOST_WEIGHTS = 2**25
#: In `correct`: the penalty on the change of a new n-gram, and what a typical old one's adds.
_PENALTY, _ANCHOR = 0.003, 0.006
#: Brings the margins to about the size of log probabilities.
MARGIN_SCALE = 4.0


class Counted(NamedTuple):
    """For each text: the counts of each kind of n-gram, and other features as they are."""

    counts: list[sparse.csr_array]
    others: sparse.csr_array


@dataclass(eq=False, repr=False)
class NgramModel(Record):
    """Vocabularies, a scale for each n-gram, and the weights.

    `weights` has a row for each n-gram of each kind, then for the other features, and
    last for the constant. After `learn`, `scales` and `weights` lack the new n-grams
    until `fit`. A text's vector of each kind has one of the `lengths`.
    """

    vocabularies: list[Ngrams]
    scales: list[Array]
    weights: Array
    lengths: list[float]
    constant: float
    #: Each feature's mean in the training texts, or zeros where that is not known.
    means: Array

    def _is_consistent(self) -> bool:
        return (
            list(map(len, self.vocabularies)) == list(map(len, self.scales))
            and len(self.lengths) == len(self.vocabularies)
            and self.n_others >= 0
            and len(self.means) == len(self.weights)
        )

    @property
    def n_others(self) -> int:
        """The number of features that are no n-grams."""
        return len(self.weights) - sum(map(len, self.scales)) - 1

    @classmethod
    def blank(cls, n_others: int, n_classes: int) -> Self:
        """A model that has seen nothing."""
        return cls(
            [Ngrams.blank(kind) for kind in _LENGTHS],
            [np.empty(0, np.float32) for _ in _LENGTHS],
            np.zeros((n_others + 1, n_classes), np.float32),
            list(_LENGTHS.values()),
            _CONSTANT,
            np.zeros(n_others + 1, np.float32),
        )

    def with_classes(self, mixtures: Array) -> Self:
        """The model whose classes are these mixtures of its own: (n_classes, n_new_classes)."""
        return replace(self, weights=self.weights @ mixtures)

    def learn(self, sentences: Sentences) -> Self:
        """A model that also counts these texts' n-grams."""
        texts, limit = Folded.of(sentences), _MOST_WEIGHTS // self.weights.shape[1]
        return replace(
            self, vocabularies=[v.learn(texts, limit) for v in self.vocabularies]
        )

    def count(self, sentences: Sentences, others: sparse.csr_array) -> Counted:
        """What `fit` and `scores` read."""
        texts = Folded.of(sentences)
        return Counted(
            [vocabulary.count(texts) for vocabulary in self.vocabularies], others
        )

    def fit(
        self,
        counted: Counted,
        labels: Array,
        weights: Array,
        text_ids: Array,
        seed: int,
    ) -> "NgramModel":
        """Train on the texts whose weight is not zero, staying near the present weights.

        Copies of a text with different labels have the same one of the `text_ids`.
        """
        n_classes, used = self.weights.shape[1], weights > 0
        scales = [
            np.append(
                old, _telling(counts[used], labels[used], n_classes)[len(old) : -1]
            )
            for old, counts in zip(self.scales, counted.counts, strict=True)
        ]
        model = self._with_scales(scales)
        features = model._matrix(counted)
        model.means = features[used].mean(axis=0).astype(np.float32)
        weights, targets = _merge_conflicts(labels, weights, text_ids, n_classes)
        model.weights = fit_svm(
            features, labels, _COST * weights, model.weights, seed, targets
        )
        return model

    def correct(
        self,
        counted: Counted,
        labels: Array,
        weights: Array,
        blend: Callable[[Array], Array],
        slope: float,
        share: float,
    ) -> "NgramModel":
        """Learn a few texts, mostly through the n-grams that the earlier data hardly used.

        `blend` gives the logits for this model's scores, and rises by `slope` with each. The texts
        are that `share` of all so far. The earlier texts' mean scores stay as they are.
        """
        # A new n-gram counts as a typical old one, which is to say a rare one.
        model = self._with_scales(
            [
                np.pad(old, (0, len(ngrams) - len(old)), constant_values=_typical(old))
                for old, ngrams in zip(self.scales, self.vocabularies, strict=True)
            ]
        )
        features = model._matrix(counted)
        change = fit_correction(
            features,
            model.means,
            blend(features @ model.weights),
            labels,
            weights,
            model._penalties(),
        )
        change[-1] -= model.means @ change / self.constant
        model.weights += change / np.float32(slope)
        model.means += share * (features.mean(axis=0) - model.means)
        return model

    def _penalties(self) -> Array:
        """For the change of each feature, by how much the earlier texts used it."""
        if self.means.any():
            use = np.abs(self.means)
            anchors = use / use[use > 0].mean()
        else:
            anchors = 2 * anchor_strengths(self.weights.var(axis=1))
        anchors[-1] = anchors.max()  # the constant affects every text
        return _PENALTY + _ANCHOR * anchors

    def _with_scales(self, scales: list[Array]) -> "NgramModel":
        """A copy with weights of zero for the new n-grams."""
        sizes = np.array([list(map(len, self.scales)), list(map(len, scales))])
        places = np.repeat(sizes[0].cumsum(), sizes[1] - sizes[0])
        return replace(
            self,
            scales=scales,
            weights=np.insert(self.weights, places, 0, axis=0),
            means=np.insert(self.means, places, 0),
        )

    def _matrix(self, counted: Counted) -> sparse.csr_array:
        """With a column for each row of `weights`."""
        constant = np.full((counted.others.shape[0], 1), self.constant, np.float32)
        return sparse.hstack(
            [*self._features(counted), sparse.csr_array(constant)], format="csr"
        )

    def scores(self, counted: Counted) -> Array:
        """(n_texts, n_classes): about one for the right class and minus one for the others."""
        parts = self._features(counted)
        blocks = np.split(
            self.weights, offsets_of([part.shape[1] for part in parts])[1:]
        )
        return self.constant * blocks.pop() + sum(
            p @ b for p, b in zip(parts, blocks, strict=True)
        )

    def _features(self, counted: Counted) -> list[sparse.csr_array]:
        parts = []
        for length, scales, counts in zip(
            self.lengths, self.scales, counted.counts, strict=True
        ):
            known = counts.indices < len(scales)
            ids, starts = counts.indices[known], offsets_of(known)[counts.indptr]
            values = (1 + np.log(counts.data[known])) * scales[ids]
            rows = np.repeat(np.arange(counts.shape[0]), np.diff(starts))
            norms = np.sqrt(np.bincount(rows, values**2)) + 1e-12
            values *= (length / norms).astype(np.float32)[rows]
            parts.append(
                sparse.csr_array((values, ids, starts), (counts.shape[0], len(scales)))
            )
        return [*parts, counted.others]


def _typical(scales: Array) -> float:
    return float(np.median(scales[scales > 0])) if scales.any() else 1.0


def _merge_conflicts(
    labels: Array, weights: Array, text_ids: Array, n_classes: int
) -> tuple[Array, dict[int, Array]]:
    """Make the copies of a text one sample, whose margins stand for its labels' shares.

    As samples of their own, each would undo the other's step, and the last would win.
    """
    used = np.flatnonzero(weights)
    copied = used[np.bincount(text_ids[used])[text_ids[used]] > 1]
    _, firsts, groups = np.unique(
        text_ids[copied], return_index=True, return_inverse=True
    )
    totals = np.zeros((len(firsts), n_classes))
    np.add.at(totals, (groups, labels[copied]), weights[copied])
    weights = weights.copy()
    weights[copied], weights[copied[firsts]] = 0, totals.sum(axis=1)
    shares = totals / totals.sum(axis=1, keepdims=True)
    top = shares.max(axis=1, keepdims=True)
    with np.errstate(divide="ignore"):
        margins = np.maximum(2 * top - 1, 0) + np.log(shares / top) / MARGIN_SCALE
    return weights, dict(zip(copied[firsts].tolist(), margins, strict=True))


def _telling(counts: sparse.csr_array, labels: Array, n_classes: int) -> Array:
    """Each n-gram's inverse document frequency, raised where it tells the classes apart.

    The second factor is the fourth root of the divergence of the n-gram's classes from
    all texts' classes, smoothed with two texts. One that no text has gets zero.
    """
    n_texts = len(labels)
    members = sparse.csr_array(
        (np.ones(n_texts, np.float32), labels, np.arange(n_texts + 1)),
        (n_texts, n_classes),
    )
    by_class = (counts.sign().T @ members).toarray()
    texts = by_class.sum(axis=1)
    priors = (np.bincount(labels, minlength=n_classes) / n_texts + 1e-9).astype(
        np.float32
    )
    shares = (by_class + 2 * priors) / (texts[:, None] + 2)
    divergence = np.maximum((shares * np.log(shares / priors)).sum(axis=1), 1e-4)
    rarity = np.log((1 + n_texts) / (1 + texts)) + 1
    return (rarity * divergence**0.25 * (texts > 0)).astype(np.float32)
