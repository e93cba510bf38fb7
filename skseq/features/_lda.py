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

#: In training, and for a new model's texts.
ROUNDS = 12


def infer_topics(
    counts: sparse.csr_array, affinities: Array, alpha: float, n_rounds: int
) -> Array:
    """Each text's expected number of words from each topic.

    `affinities` is (n_words, n_topics): ``exp(E[log p(word | topic)])``.
    """
    arrays = counts.indptr, counts.indices, counts.data
    return _infer(*arrays, affinities, alpha, n_rounds, False)[0]


def _infer(
    starts: Array,
    words: Array,
    counts: Array,
    affinities: Array,
    alpha: float,
    n_rounds: int,
    collect: bool,
) -> tuple[Array, Array]:
    n_topics = affinities.shape[1]
    by_text = np.zeros((len(starts) - 1, n_topics), np.float32)
    by_word = np.zeros((len(affinities) * collect, n_topics), np.float32)
    _iterate(
        starts.astype(np.int64), words.astype(np.uint32), counts.astype(np.float32),
        np.ascontiguousarray(affinities, np.float32), np.float32(alpha), n_rounds,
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
    import_gensim("Learning topics")
    from gensim.models import LdaModel
    from gensim.utils import FakeDict

    class CompiledLda(LdaModel):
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
            """Each pass would sort the vocabulary, for the log alone."""

    # With update_every=0 and decay=0, each pass is one exact batch update.
    model = CompiledLda(
        corpus, n_topics, FakeDict(n_words), chunksize=20_000, passes=n_passes, update_every=0,
        alpha=alpha, eta=eta, decay=0, eval_every=None, random_state=seed,
    )  # fmt: skip
    return model.state.get_lambda().T


@reduction_kernel
def _iterate(
    starts: Array,
    words: Array,
    counts: Array,
    affinities: Array,
    alpha: Any,
    n_rounds: int,
    shares: Array,
    by_text: Array,
    by_word: Array,
) -> None:
    """The variational updates of Blei, Ng and Jordan (2003). `by_word` may be empty."""
    for text in range(len(by_text)):
        sums = by_text[text]
        for turn in range(n_rounds):
            for k in range(len(sums)):  # exp(digamma(x)), by a recurrence and a series
                x = np.float64(sums[k] + alpha)
                steps = (3 * x * (x + 2) + 2) / (x * (x + 1) * (x + 2))
                shares[k] = (
                    (x + 2.5 + 1 / (24 * (x + 2.5))) * np.exp(-steps) if turn else 1
                )
                sums[k] = 0
            for i in range(starts[text], starts[text + 1]):
                row, total = affinities[words[i]], np.float32(1e-30)
                for k in range(len(sums)):
                    total += shares[k] * row[k]
                scale = counts[i] / total
                for k in range(len(sums)):
                    sums[k] += scale * shares[k] * row[k]
                if len(by_word) and turn == n_rounds - 1:
                    for k in range(len(sums)):
                        by_word[words[i], k] += scale * shares[k] * row[k]
