"""Training sets of a given size, skew and label noise, drawn from real corpora."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np
from texts import Texts, take

from skseq.spans import convert_scheme, spans_to_tags, tags_to_spans

Corpus = tuple[list[Any], list[Any]]
#: A class of three stands beside at most this many samples.
_MOST_BESIDE_THREE = 3000


class Regime(NamedTuple):
    """`skew` is "even", "tenth" (half the classes are that much rarer) or "three" (one class has
    three samples). `remedy` is "neither", "weights" or "oversampling"."""

    size: int
    skew: str
    remedy: str
    noise: float


def draw_texts(pool: Texts, regime: Regime, seed: int) -> Texts:
    """The seed also chooses the rare classes. A class that runs out gives what it has."""
    rng, (classes, labels) = (
        np.random.default_rng(seed),
        np.unique(pool[1], return_inverse=True),
    )
    order, n = rng.permutation(len(classes)), len(classes)
    if regime.skew == "three":
        size = min(regime.size, _MOST_BESIDE_THREE)
        counts = np.append(3, np.full(n - 1, (size - 3) / (n - 1)))
    else:
        shares = np.where((np.arange(n) < n // 2) & (regime.skew == "tenth"), 0.1, 1)
        counts = regime.size * shares / shares.sum()
    rows = [
        rng.permutation(np.flatnonzero(labels == label))[: max(round(count), 1)]
        for label, count in zip(order, counts, strict=True)
    ]
    X, y = take(pool, rng.permutation(np.concatenate(rows)))
    return X, _shuffle_some(y, regime.noise, rng)


def _shuffle_some(
    labels: list[str], noise: float, rng: np.random.Generator
) -> list[str]:
    """So many that `noise` of them would be wrong with even classes. The counts stay."""
    n_classes, shuffled = len(set(labels)), np.array(labels, object)
    n = round(len(labels) * noise * n_classes / (n_classes - 1))
    chosen = rng.permutation(len(labels))[:n]
    shuffled[chosen] = rng.permutation(shuffled[chosen])
    return shuffled.tolist()


def draw_sentences(pool: Corpus, regime: Regime, seed: int) -> Corpus:
    """In IOB2. "even" is the corpus's own skew; with "three", one of its four commonest types
    stands in three sentences. Noise drops a span or gives it another span's type."""
    rng = np.random.default_rng(seed)
    spans = [tags_to_spans(tags) for tags in convert_scheme(pool[1], "IOB2")]
    rows, rare = rng.permutation(len(spans))[: regime.size], None
    if regime.skew == "three":
        common = Counter(span[2] for row in spans for span in row).most_common(4)
        rare, order = common[rng.integers(len(common))][0], rng.permutation(len(spans))
        has = np.array([any(span[2] == rare for span in spans[row]) for row in order])
        size = min(regime.size, _MOST_BESIDE_THREE)
        rows = np.append(order[has][:3], order[~has][: size - 3])
    types = [span[2] for row in rows for span in spans[row] if span[2] != rare]

    def tags_of(row: int) -> list[str]:
        kept = []
        for start, end, kind, *_ in spans[row]:
            chance = 1 if kind == rare else rng.random()
            if chance >= regime.noise / 2:
                kept.append(
                    (start, end, kind if chance >= regime.noise else rng.choice(types))
                )
        return spans_to_tags(kept, len(pool[0][row]), "IOB2")

    return [pool[0][row] for row in rows], [tags_of(row) for row in rows]
