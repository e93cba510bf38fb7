"""Choosing which samples to label next."""

import heapq
from typing import Any, Literal

import numpy as np
from scipy import sparse, special
from sklearn.exceptions import NotFittedError
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import check_is_fitted

from ._data import Sentences
from ._features import count_terms
from ._meta import innermost, is_extractor, predict_nbest, sample_words, unwrap
from ._utils import (
    Array,
    NonNegativeFloat,
    NonNegativeInt,
    checked,
    draw_seed,
    split_by_size,
)

__all__ = ["query"]

#: How many of a sentence's best label sequences each strategy needs.
_N_BEST = {"auto": 1, "least_confidence": 1, "margin": 2, "entropy": 8}
#: Tokens to predict at a time.
_BLOCK = 2**18
#: A first batch is chosen among this many times its size, or `_MIN_CANDIDATES` if that is more.
_CANDIDATE_RATIO, _MIN_CANDIDATES = 10, 20_000
#: A term's weight is multiplied by this each time that it is picked.
_DECAY = 0.1
#: A score within this factor of the best is accepted, which saves most of the updates.
_TOLERANCE = 0.99
_TINY = 1e-300


@checked
def query(
    estimator: Any,
    pool: Any,
    n: NonNegativeInt,
    *,
    strategy: Literal["auto", "least_confidence", "margin", "entropy"] = "auto",
    diversity: NonNegativeFloat = 1.0,
    random_state: Any = None,
) -> Array:
    """The samples of a pool that are most worth labelling.

    Each pick is the sample with the greatest ``uncertainty * novelty ** diversity``. Its
    novelty is the share of its words and word pairs that no earlier pick has, with rare ones
    counting for more. Without a fitted model, the uncertainty is replaced by how common a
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
    if not hasattr(pool, "__getitem__"):
        pool = list(pool)
    words = sample_words(pool, "pool")
    rng = np.random.default_rng(draw_seed(random_state))
    if not n or not len(words):
        return np.empty(0, int)
    order = rng.permutation(len(words))
    if _is_fitted(estimator):
        utility = _uncertainty(estimator, pool, words, strategy)[order]
        terms = count_terms(words)[order]
    else:
        order = order[: max(_CANDIDATE_RATIO * n, _MIN_CANDIDATES)]
        terms = count_terms(words.take(order))
        utility = _commonness(terms) * rng.uniform(0.5, 1, len(order))
    return order[_pick(terms, utility, min(n, len(order)), diversity)]


def _is_fitted(estimator: Any) -> bool:
    if estimator is None:
        return False
    try:
        check_is_fitted(estimator)
    except NotFittedError:
        return False
    return True


def _uncertainty(estimator: Any, pool: Any, words: Sentences, strategy: str) -> Array:
    last, parts = innermost(estimator), []
    is_tagger = hasattr(last, "predict_nbest") or is_extractor(last)
    measure = _tagger_uncertainty if is_tagger else _classifier_uncertainty
    for first, stop in split_by_size(words.offsets + np.arange(len(words) + 1), _BLOCK):
        X = _safe_indexing(pool, np.arange(first, stop))
        parts.append(measure(estimator, X, strategy))
    # An empty sample has nothing to label.
    return np.concatenate(parts).clip(0) * (np.diff(words.offsets) > 0)


def _classifier_uncertainty(model: Any, X: Any, strategy: str) -> Array:
    if hasattr(model, "predict_proba"):
        probabilities = np.asarray(model.predict_proba(X))
    elif hasattr(model, "decision_function"):
        scores = model.decision_function(X)
        logits = scores if scores.ndim == 2 else np.outer(scores, [0, 1])
        probabilities = special.softmax(logits, axis=1)
    else:
        raise TypeError(
            f"{type(model).__name__} has no predict_nbest, predict_proba or decision_function "
            "to be uncertain with. Pass a tagger or a classifier."
        )
    if strategy == "entropy":
        return special.entr(probabilities).sum(axis=1)
    padded = np.pad(probabilities, [(0, 0), (1, 0)])  # there may be only one class
    second, best = np.partition(padded, -2, axis=1)[:, -2:].T
    return 1 - best + (0 if strategy == "least_confidence" else second)


def _tagger_uncertainty(model: Any, X: Any, strategy: str) -> Array:
    """Per token, since negative log-likelihood grows with a sentence's length."""
    n_best = _N_BEST[strategy]
    ranked = predict_nbest(*unwrap(model, X, follow="tagger_"), n_best)
    lengths = np.array([max(len(row[0][0]), 1) for row in ranked])
    rows = [[p for _, p in row] + [0] * (n_best - len(row)) for row in ranked]
    probabilities = np.array(rows)
    if strategy == "margin":
        return probabilities[:, 1] / probabilities[:, 0].clip(_TINY) / lengths
    nll = -np.log(probabilities.clip(_TINY))
    # An unlisted sequence has at least the NLL of the last one that is listed.
    unlisted = (1 - probabilities.sum(axis=1)).clip(0) * (probabilities[:, -1] > 0)
    unlisted += ~probabilities.any(axis=1)
    return ((probabilities * nll).sum(axis=1) + unlisted * nll[:, -1]) / lengths


def _document_frequencies(terms: sparse.csr_array) -> Array:
    return np.bincount(terms.indices, minlength=terms.shape[1]).clip(1)


def _commonness(terms: sparse.csr_array) -> Array:
    """The mean log document frequency of each sample's terms."""
    return (
        terms.sign()
        @ np.log(_document_frequencies(terms))
        / np.diff(terms.indptr).clip(1)
    )


def _pick(terms: sparse.csr_array, utility: Array, n: int, diversity: float) -> Array:
    """Lazy greedy selection: scores only fall, so only the leading one is recomputed."""
    if not diversity:
        return np.argsort(-utility, kind="stable")[:n]
    idf = np.log1p(terms.shape[0] / _document_frequencies(terms))
    totals, starts = (terms.sign() @ idf).clip(_TINY), terms.indptr
    utility = utility + 1e-12  # so that novelty decides where the model is certain
    heap = list(zip((-utility).tolist(), range(len(utility)), strict=True))
    heapq.heapify(heap)
    picks: list[int] = []
    while len(picks) < n:
        _, s = heapq.heappop(heap)
        term_ids = terms.indices[starts[s] : starts[s + 1]]
        score = float(utility[s] * (idf[term_ids].sum() / totals[s]) ** diversity)
        if heap and score < -heap[0][0] * _TOLERANCE:
            heapq.heappush(heap, (-score, s))
        else:
            picks.append(s)
            idf[term_ids] *= _DECAY
    return np.array(picks, int)
