"""Latent Dirichlet allocation by gensim, with a compiled inference step.

gensim's own step is a Python loop over the texts, and starts each from a random point.
This one takes a fixed number of rounds from a fixed point, so that a text's topics depend
on nothing else.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy import sparse

from .._utils import Array, import_gensim, offsets_of, reduction_kernel

#: The rounds of inference for each text. A fitted model keeps its own number.
ROUNDS = 12


def infer_topics(
    counts: sparse.csr_array, exp_log_beta: Array, alpha: float, n_rounds: int
) -> Array:
    """Each text's expected number of words from each topic.

    `exp_log_beta` is (n_words, n_topics): ``exp(E[log p(word | topic)])``.
    """
    arrays = counts.indptr, counts.indices, counts.data
    return _infer(*arrays, exp_log_beta, alpha, n_rounds, False)[0]


def _infer(
    starts: Array,
    words: Array,
    counts: Array,
    exp_log_beta: Array,
    alpha: float,
    n_rounds: int,
    collect: bool,
) -> tuple[Array, Array]:
    n_topics = exp_log_beta.shape[1]
    by_text = np.zeros((len(starts) - 1, n_topics), np.float32)
    by_word = np.zeros((len(exp_log_beta) * collect, n_topics), np.float32)
    _iterate(
        starts.astype(np.int64), words.astype(np.uint32), counts.astype(np.float32),
        np.ascontiguousarray(exp_log_beta, np.float32), np.float32(alpha), n_rounds,
        np.empty(n_topics, np.float32), by_text, by_word,
    )  # fmt: skip
    return by_text, by_word


def learn_topics(
    corpus: Iterable[Array],
    n_words: int,
    n_topics: int,
    alpha: float,
    eta: float,
    n_passes: int,
    seed: int,
) -> Array:
    """The Dirichlet parameters of each topic's words, (n_words, n_topics).

    `corpus` has a length, and gives an array of rows (word, count) for each text.
    """
    gensim = import_gensim("Learning topics")

    class CompiledLda(gensim.models.LdaModel):  # type: ignore[name-defined]
        def inference(
            self, chunk: list[Array], collect_sstats: bool = False
        ) -> tuple[Array, Any]:
            starts = offsets_of(list(map(len, chunk)))
            words, counts = np.concatenate(chunk).T
            by_text, by_word = _infer(
                starts, words, counts, self.expElogbeta.T, alpha, ROUNDS, True
            )
            return by_text + alpha, by_word.T

        def print_topics(self, *_: Any, **__: Any) -> None:
            """Do nothing: gensim sorts the vocabulary in each pass, only to log it."""

    # With update_every=0 and decay=0, each pass is one exact batch update.
    model = CompiledLda(
        corpus, n_topics, gensim.utils.FakeDict(n_words), chunksize=20_000, passes=n_passes,
        update_every=0, alpha=alpha, eta=eta, decay=0, eval_every=None, random_state=seed,
    )  # fmt: skip
    return model.state.get_lambda().T


@reduction_kernel
def _iterate(
    starts: Array,
    words: Array,
    counts: Array,
    exp_log_beta: Array,
    alpha: Any,
    n_rounds: int,
    shares: Array,
    by_text: Array,
    by_word: Array,
) -> None:
    """The variational updates of Blei, Ng and Jordan (2003). `by_word` may be empty."""
    for text in range(len(by_text)):
        sums = by_text[text]
        for step in range(n_rounds):
            for k in range(len(sums)):  # exp(digamma(x)), by a recurrence and a series
                x = np.float64(sums[k] + alpha)
                shift = (3 * x * (x + 2) + 2) / (x * (x + 1) * (x + 2))
                shares[k] = (
                    (x + 2.5 + 1 / (24 * (x + 2.5))) * np.exp(-shift) if step else 1
                )
                sums[k] = 0
            for i in range(starts[text], starts[text + 1]):
                row, total = exp_log_beta[words[i]], np.float32(1e-30)
                for k in range(len(sums)):
                    total += shares[k] * row[k]
                scale = counts[i] / total
                for k in range(len(sums)):
                    sums[k] += scale * shares[k] * row[k]
                if len(by_word) and step == n_rounds - 1:
                    for k in range(len(sums)):
                        by_word[words[i], k] += scale * shares[k] * row[k]
