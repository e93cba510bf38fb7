"""The hidden Markov model."""

from dataclasses import dataclass, replace

import numpy as np

from .._chain import Chain, Targets
from .._data import Sentences
from .._utils import Array, check_number
from ._base import BaseTagger
from ._hmm_model import Counts, HMMEstimator, HMMModel, words_of
from ._progress import Progress


@dataclass(kw_only=True, repr=False, eq=False)
class HMMTagger(BaseTagger):
    """A first-order hidden Markov model, estimated from smoothed counts.

    The fastest tagger, and the only one that learns from sentences without labels. It
    reads the word alone, so :class:`CRFTagger` is usually more accurate. A rare or
    unknown word borrows evidence from its lower case, its suffixes and its shape.

    Sentences in which some or all labels are None refine the counts by Baum-Welch,
    through hmmlearn. The labelled counts stay in every estimate.

    It has the parameters and attributes of :class:`BaseTagger`, and the following.

    Parameters
    ----------
    alpha : float, default=0.1
        Added to the count of each legal transition.
    backoff : float, default=1.0
        How many occurrences the borrowed evidence counts for, beside a word's own.
    max_suffix : int, default=4
        The longest suffix, in characters.
    unlabelled_weight : float, default=0.1
        The weight of a sentence with no labels, beside a labelled one.
    max_iterations : int, default=1
        Rounds of Baum-Welch. It is not run to convergence: later rounds fit the text
        better and the labels worse.

    Examples
    --------
    >>> X = [["dogs", "barked"], ["cats", "purred"], ["birds", "chirped"]]
    >>> y = [["NOUN", "VERB"], ["NOUN", "VERB"], [None, None]]
    >>> HMMTagger().fit(X, y).predict([["cows", "mooed"]])[0]
    ['NOUN', 'VERB']
    """

    alpha: float = 0.1
    backoff: float = 1.0
    max_suffix: int = 4
    unlabelled_weight: float = 0.1
    max_iterations: int = 1

    def _is_consistent(self) -> bool:
        if len(self.model_.prior) != len(self.states_):
            return False
        chain, rules = self.model_.chain, self.states_.rules
        return (
            super()._is_consistent()
            and np.array_equal(chain.transitions > -np.inf, rules.transitions == 0)
            and np.array_equal(chain.edges > -np.inf, rules.edges == 0)
        )

    def _block_limit(self) -> int:
        # Its kernels are so short that with less, threads would wait on each other.
        return 24_000

    def _scores(self, sentences: Sentences) -> tuple[Chain, Array]:
        return self.model_.scores(sentences)

    def _fit(self, sentences: Sentences, targets: Targets, progress: Progress) -> None:
        check_number(self.alpha, "alpha", 0, strict=True)
        check_number(self.backoff, "backoff", 0, strict=True)
        check_number(self.max_suffix, "max_suffix", 0, integer=True)
        check_number(self.unlabelled_weight, "unlabelled_weight", 0)
        check_number(self.max_iterations, "max_iterations", 0, integer=True)
        states, held_out = self.states_, progress.held_out
        words, word_ids = words_of(sentences).distinct()
        estimate = HMMEstimator(
            words, states, self.alpha, self.backoff, self.max_suffix
        )

        def count(weights: Array) -> Counts:
            return Counts.of(
                replace(targets, weights=weights),
                word_ids,
                len(words),
                len(states),
            )

        def update(counts: Counts) -> HMMModel:
            self.model_: HMMModel = estimate(counts)
            scores = None if held_out is None else self.model_.scores(held_out)
            progress.record(estimate.loss(self.model_, counts), scores)
            return self.model_

        update(count(targets.weights))
        incomplete = targets.any(targets.rows >= len(states))
        labelled = targets.any_labelled()
        weights = (
            targets.weights * incomplete * np.where(labelled, 1, self.unlabelled_weight)
        )
        if self.max_iterations and weights.any():
            from ._baum_welch import BaumWelch

            complete = count(targets.weights * ~incomplete)
            BaumWelch(word_ids, replace(targets, weights=weights)).run(
                self.model_,
                lambda expected: update(complete + expected),
                self.max_iterations,
            )
