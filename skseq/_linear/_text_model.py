"""A linear classifier of texts: a support vector machine on weighted n-grams."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from .._data import Sentences
from .._features import LowercaseTexts, Ngrams
from .._utils import Array, Record, offsets_of
from ._anchoring import anchor_strengths
from ._correction import fit_correction
from ._svm import fit_svm
from ._tfidf import TfidfScorer

#: The norm of a text's vector for each kind of n-gram ("pieces" are character n-grams).
_LENGTHS = {"phrases": 1.0, "skips": 0.45, "pieces": 0.7}
_CONSTANT, _COST = 0.3, 0.7  # the value of the intercept's feature, and the SVM's C
#: The maximum number of weights for one kind of n-gram. Past that, the rarest n-grams are left out.
_MAX_WEIGHTS = 2**25
#: In `correct`: the penalty on the change of a new n-gram, and what a typical old one's adds.
_PENALTY, _ANCHOR = 0.003, 0.006
#: Brings the margins to about the size of log probabilities.
MARGIN_SCALE = 4.0


class TextCounts(NamedTuple):
    """For each text: the counts of each kind of n-gram, and other features as they are."""

    counts: list[sparse.csr_array]
    others: sparse.csr_array


@dataclass(eq=False, repr=False)
class NgramModel(Record):
    """Vocabularies, a scale for each n-gram, and the weights.

    `weights` has a row for each n-gram of each kind, then for the other features, and
    last for the constant. After `learn`, `scales` and `weights` lack the new n-grams
    until `fit`. `lengths` has the norm of a text's vector of each kind.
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
        """The number of features other than n-grams."""
        return len(self.weights) - sum(map(len, self.scales)) - 1

    @classmethod
    def empty(cls, n_others: int, n_classes: int) -> Self:
        """An untrained model."""
        return cls(
            [Ngrams.empty(kind) for kind in _LENGTHS],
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
        texts = LowercaseTexts.of(sentences)
        limit = _MAX_WEIGHTS // self.weights.shape[1]
        vocabularies = [v.learn(texts, limit) for v in self.vocabularies]
        return replace(self, vocabularies=vocabularies)

    def count(self, sentences: Sentences, others: sparse.csr_array) -> TextCounts:
        """The input of `fit` and `correct`."""
        texts = LowercaseTexts.of(sentences)
        return TextCounts([v.count(texts) for v in self.vocabularies], others)

    def fit(
        self,
        counted: TextCounts,
        labels: Array,
        weights: Array,
        text_ids: Array,
        seed: int,
    ) -> "NgramModel":
        """Train on the texts whose weight is not zero, staying near the present weights.

        Copies of a text with different labels have the same entry in `text_ids`.
        """
        n_classes, used = self.weights.shape[1], weights > 0
        scales = []
        for old, counts in zip(self.scales, counted.counts, strict=True):
            idf = _supervised_idf(counts[used], labels[used], n_classes)
            scales.append(np.append(old, idf[len(old) : -1]))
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
        counted: TextCounts,
        labels: Array,
        weights: Array,
        blend: Callable[[Array], Array],
        slope: float,
        share: float,
    ) -> "NgramModel":
        """Learn a few texts, mostly through the n-grams that the earlier data hardly used.

        `blend` maps this model's scores to the final logits, with derivative `slope`. The texts
        are a `share` of all data so far. The earlier texts' mean scores do not change.
        """
        # A new n-gram gets the median scale, which is that of a rare n-gram.
        scales = [
            np.pad(old, (0, len(ngrams) - len(old)), constant_values=_median_scale(old))
            for old, ngrams in zip(self.scales, self.vocabularies, strict=True)
        ]
        model = self._with_scales(scales)
        features = model._matrix(counted)
        logits, penalties = blend(features @ model.weights), model._penalties()
        change = fit_correction(
            features, model.means, logits, labels, weights, penalties
        )
        change[-1] -= model.means @ change / self.constant
        model.weights += change / np.float32(slope)
        model.means += share * (features.mean(axis=0) - model.means)
        return model

    def _penalties(self) -> Array:
        """The penalty on changing each feature, which grows with its use in earlier texts."""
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
        positions = np.repeat(sizes[0].cumsum(), sizes[1] - sizes[0])
        return replace(
            self,
            scales=scales,
            weights=np.insert(self.weights, positions, 0, axis=0),
            means=np.insert(self.means, positions, 0),
        )

    def _matrix(self, counted: TextCounts) -> sparse.csr_array:
        """The feature matrix, with a column for each row of `weights`."""
        constant = np.full((counted.others.shape[0], 1), self.constant, np.float32)
        parts = [*self._features(counted), sparse.csr_array(constant)]
        return sparse.hstack(parts, format="csr")

    def scores(self, sentences: Sentences, others: sparse.csr_array) -> Array:
        """(n_texts, n_classes): about one for the right class and minus one for the others.

        It is the feature matrix times `weights`, without making that matrix.
        """
        texts, scorer = LowercaseTexts.of(sentences), TfidfScorer()
        weights, first = np.ascontiguousarray(self.weights), 0
        scores = (weights[-1:] * np.float32(self.constant)).repeat(len(sentences), 0)
        for ngrams, scales, length in zip(
            self.vocabularies, self.scales, self.lengths, strict=True
        ):
            own, first = weights[first : first + len(scales)], first + len(scales)
            scorer.add(texts, ngrams, scales, length, own, scores)
        if first < len(weights) - 1:
            scores += others @ weights[first:-1]
        return scores

    def _features(self, counted: TextCounts) -> list[sparse.csr_array]:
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
            shape = counts.shape[0], len(scales)
            parts.append(sparse.csr_array((values, ids, starts), shape))
        return [*parts, counted.others]


def _median_scale(scales: Array) -> float:
    return float(np.median(scales[scales > 0])) if scales.any() else 1.0


def _merge_conflicts(
    labels: Array, weights: Array, text_ids: Array, n_classes: int
) -> tuple[Array, dict[int, Array]]:
    """Make the copies of a text one sample, whose margins stand for its labels' shares.

    As separate samples, each would undo the other's step, and the last would win.
    """
    used = np.flatnonzero(weights)
    copied = used[np.bincount(text_ids[used])[text_ids[used]] > 1]
    ids = text_ids[copied]
    _, firsts, groups = np.unique(ids, return_index=True, return_inverse=True)
    totals = np.zeros((len(firsts), n_classes))
    np.add.at(totals, (groups, labels[copied]), weights[copied])
    weights = weights.copy()
    weights[copied], weights[copied[firsts]] = 0, totals.sum(axis=1)
    shares = totals / totals.sum(axis=1, keepdims=True)
    top = shares.max(axis=1, keepdims=True)
    with np.errstate(divide="ignore"):
        margins = np.maximum(2 * top - 1, 0) + np.log(shares / top) / MARGIN_SCALE
    return weights, dict(zip(copied[firsts].tolist(), margins, strict=True))


def _supervised_idf(counts: sparse.csr_array, labels: Array, n_classes: int) -> Array:
    """Each n-gram's inverse document frequency, raised where it tells the classes apart.

    The second factor is the fourth root of the KL divergence of P(class | n-gram), smoothed with
    two texts, from the prior. An n-gram that no text has gets zero.
    """
    n_texts = len(labels)
    entries = np.ones(n_texts, np.float32), labels, np.arange(n_texts + 1)
    one_hot = sparse.csr_array(entries, (n_texts, n_classes))
    class_df = (counts.sign().T @ one_hot).toarray()
    df = class_df.sum(axis=1)
    prior = np.float32(np.bincount(labels, minlength=n_classes) / n_texts + 1e-9)
    posterior = (class_df + 2 * prior) / (df[:, None] + 2)
    divergence = np.maximum((posterior * np.log(posterior / prior)).sum(axis=1), 1e-4)
    idf = np.log((1 + n_texts) / (1 + df)) + 1
    return (idf * divergence**0.25 * (df > 0)).astype(np.float32)
