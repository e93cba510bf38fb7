"""Choosing which samples to label next."""

import heapq
from typing import Any

import numpy as np
from scipy import sparse, special
from sklearn.exceptions import NotFittedError
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import check_is_fitted

from ._data import Sentences, check_strings, locate_tokens
from ._features._terms import count_terms
from ._meta import given_to, innermost, predict_nbest, read_words
from ._utils import Array, check_choice, check_number, draw_seed, split_by_size

__all__ = ["query"]

#: For each strategy, the labellings of a sentence that it looks at.
_DEPTHS = {"least_confidence": 1, "margin": 2, "entropy": 8}
#: Tokens to predict at a time.
_BLOCK = 2**18
#: A first batch comes from at most this many times its size, or from `_SMALL_POOL` samples.
_FIRST_CHOICE, _SMALL_POOL = 10, 20_000
#: What a term keeps of its weight each time that it is picked.
_KEPT = 0.1
#: A score this near to the best will do, which spares most of the working out.
_NEARLY = 0.99
_TINY = 1e-300


def query(
    estimator: Any,
    pool: Any,
    n: int,
    *,
    strategy: str = "auto",
    diversity: float = 1.0,
    random_state: Any = None,
) -> Array:
    """The samples of a pool that are most worth labelling.

    Each pick is the sample with the greatest ``uncertainty * novelty ** diversity``. Its
    novelty is the share of its words and word pairs that no earlier pick has, with rare ones
    counting for more. Without a fitted model, the uncertainty gives way to how common a
    sample's words are, so that the first batch covers the pool.

    Parameters
    ----------
    estimator : tagger, classifier, SpanExtractor, Pipeline or search, or None
        A classifier needs ``predict_proba`` or ``decision_function``.
    pool : list of sentences or of texts
        The unlabelled samples.
    n : int
        How many to pick. A smaller pool is picked whole.
    strategy : {"auto", "least_confidence", "margin", "entropy"}, default="auto"
        Uncertainty from the best label, from its lead over the second, or from all labels.
        For a tagger these are labellings of the whole sentence, and the uncertainty is per
        token; the entropy is a lower bound, from the best eight. "auto" is the first for a
        tagger, and "margin" for a classifier.
    diversity : float, default=1.0
        0 ranks by uncertainty alone.
    random_state : int, RandomState or None, default=None
        Varies the first batch, and breaks ties.

    Returns
    -------
    ndarray of int
        Positions in `pool`, the most useful first.

    Examples
    --------
    >>> from skseq.taggers import CRFTagger
    >>> tagger = CRFTagger().fit([["Ada", "sings"]] * 9, [["B-PER", "O"]] * 9)
    >>> query(tagger, [["Ada", "sings"], ["in", "Oslo"]], 1).tolist()
    [1]
    """
    check_number(n, "n", 0, integer=True)
    check_choice(strategy, "strategy", ["auto", *_DEPTHS])
    check_number(diversity, "diversity", 0)
    if not hasattr(pool, "__getitem__"):
        pool = list(pool)
    words = read_words(pool, "pool")
    rng = np.random.default_rng(draw_seed(random_state))
    if not n or not len(words):
        return np.empty(0, int)
    order = rng.permutation(len(words))
    if _is_fitted(estimator):
        worth = _uncertainty(estimator, pool, words, strategy)[order]
        terms = count_terms(words)[order]
    else:
        order = order[: max(_FIRST_CHOICE * n, _SMALL_POOL)]
        terms = count_terms(words.take(order))
        worth = _commonness(terms) * rng.uniform(0.5, 1, len(order))
    return order[_pick(terms, worth, min(n, len(order)), diversity)]


def _is_fitted(estimator: Any) -> bool:
    if estimator is None:
        return False
    try:
        check_is_fitted(estimator)
    except NotFittedError:
        return False
    return True


def _uncertainty(estimator: Any, pool: Any, words: Sentences, strategy: str) -> Array:
    parts = []
    for first, stop in split_by_size(words.offsets + np.arange(len(words) + 1), _BLOCK):
        model, X = estimator, _safe_indexing(pool, np.arange(first, stop))
        if hasattr(model, "tagger_") and hasattr(model, "tokenizer"):
            tokens = locate_tokens(check_strings(X), model.tokenizer)
            model, X = model.tagger_, given_to(model.tagger_, Sentences(*tokens[:2]))
        is_tagger = hasattr(innermost(model), "predict_nbest")
        parts.append((_of_paths if is_tagger else _of_classes)(model, X, strategy))
    # An empty sample has nothing to label.
    return np.concatenate(parts).clip(0) * (np.diff(words.offsets) > 0)


def _of_classes(model: Any, X: Any, strategy: str) -> Array:
    if hasattr(model, "predict_proba"):
        chances = np.asarray(model.predict_proba(X))
    elif hasattr(model, "decision_function"):
        scores = model.decision_function(X)
        chances = special.softmax(
            scores if scores.ndim == 2 else np.outer(scores, [0, 1]), 1
        )
    else:
        raise TypeError(
            f"{type(model).__name__} has no predict_nbest, predict_proba or decision_function "
            "to be uncertain with. Pass a tagger or a classifier."
        )
    if strategy == "entropy":
        return special.entr(chances).sum(axis=1)
    second, best = np.partition(np.pad(chances, [(0, 0), (1, 0)]), -2, axis=1)[:, -2:].T
    return 1 - best + (0 if strategy == "least_confidence" else second)


def _of_paths(model: Any, X: Any, strategy: str) -> Array:
    """Surprise adds up along a sentence, so dividing by its length favours no length."""
    depth = _DEPTHS.get(strategy, 1)
    ranked = predict_nbest(model, X, depth)
    lengths = np.array([max(len(row[0][0]), 1) for row in ranked])
    chances = np.array(
        [[p for _, p in row] + [0] * (depth - len(row)) for row in ranked]
    )
    surprise = -np.log(chances.clip(_TINY))
    if strategy == "margin":
        return chances[:, 1] / chances[:, 0].clip(_TINY) / lengths
    # Each labelling that is not listed is at least as surprising as the last that is.
    rest = (1 - chances.sum(axis=1)).clip(0) * (chances[:, -1] > 0) + ~chances.any(
        axis=1
    )
    return ((chances * surprise).sum(axis=1) + rest * surprise[:, -1]) / lengths


def _frequencies(terms: sparse.csr_array) -> Array:
    return np.bincount(terms.indices, minlength=terms.shape[1]).clip(1)


def _commonness(terms: sparse.csr_array) -> Array:
    """The mean logarithm of the number of samples that have each of a sample's terms."""
    return terms.sign() @ np.log(_frequencies(terms)) / np.diff(terms.indptr).clip(1)


def _pick(terms: sparse.csr_array, worth: Array, n: int, diversity: float) -> Array:
    """Greedily. A sample's score only falls, so it is worked out again only when it leads."""
    if not diversity:
        return np.argsort(-worth, kind="stable")[:n]
    rarity = np.log1p(terms.shape[0] / _frequencies(terms))
    totals, starts = (terms.sign() @ rarity).clip(_TINY), terms.indptr
    worth = worth + 1e-12  # where all are certain, novelty still decides
    heap = list(zip((-worth).tolist(), range(len(worth)), strict=True))
    heapq.heapify(heap)
    picks: list[int] = []
    while len(picks) < n:
        _, s = heapq.heappop(heap)
        own = terms.indices[starts[s] : starts[s + 1]]
        score = float(worth[s] * (rarity[own].sum() / totals[s]) ** diversity)
        if heap and score < -heap[0][0] * _NEARLY:
            heapq.heappush(heap, (-score, s))
        else:
            picks.append(s)
            rarity[own] *= _KEPT
    return np.array(picks, int)
