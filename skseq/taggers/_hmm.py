"""The hidden Markov model."""

from dataclasses import dataclass, replace

import numpy as np

from .._chain import Chain, Targets
from .._data import Sentences
from .._utils import (
    Array,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    inherit_docs,
)
from ._base import BaseTagger
from ._context import FitContext
from ._hmm_model import Counts, HMMEstimator, HMMModel, words_of


@inherit_docs("alpha", "backoff", "max_suffix", "unlabelled_weight", "max_iterations")
@dataclass(kw_only=True, repr=False, eq=False)
class HMMTagger(BaseTagger):
    """A first-order hidden Markov model, estimated from smoothed counts.

    The fastest tagger, and the only one that learns from sentences without labels. It
    reads the word alone, so :class:`CRFTagger` is usually more accurate. A rare or
    unknown word borrows evidence from its lower case, its suffixes and its shape.

    Sentences in which some or all labels are None refine the counts by Baum-Welch,
    through hmmlearn. The labelled counts stay in every estimate.

    Parameters
    ----------
    alpha
        Additive smoothing: a pseudo-count for each legal transition.
    backoff
        The weight of the borrowed evidence, as a number of occurrences of the word. A higher
        value trusts a rare word's own labels less.
    max_suffix
        The length of the longest suffix that is used as evidence, in characters.
    unlabelled_weight
        The weight of a sentence with no labels, relative to a labelled one.
    max_iterations
        The number of Baum-Welch rounds, if any label is None. It is not run to convergence:
        later rounds fit the text better and the labels worse.

    Attributes
    ----------
    model_ : object
        The counts and smoothed probabilities, in an internal form.

    See Also
    --------
    CRFTagger : More accurate, and uses neighbouring words and extra columns.
    MEMMTagger : The CRF's features, normalised at each token.

    References
    ----------
    L. R. Rabiner (1989). A tutorial on hidden Markov models and selected applications in
    speech recognition. Proceedings of the IEEE 77(2).

    T. Brants (2000). TnT: a statistical part-of-speech tagger. ANLP.

    B. Merialdo (1994). Tagging English text with a probabilistic model. Computational
    Linguistics 20(2).

    Examples
    --------
    >>> X = [["dogs", "barked"], ["cats", "purred"], ["birds", "chirped"]]
    >>> y = [["NOUN", "VERB"], ["NOUN", "VERB"], [None, None]]
    >>> HMMTagger().fit(X, y).predict([["cows", "mooed"]])[0]
    ['NOUN', 'VERB']
    """

    alpha: PositiveFloat = 0.1
    backoff: PositiveFloat = 1.0
    max_suffix: NonNegativeInt = 4
    unlabelled_weight: NonNegativeFloat = 0.1
    max_iterations: NonNegativeInt = 1

    def _is_consistent(self) -> bool:
        if len(self.model_.prior) != len(self.states_):
            return False
        chain, rules = self.model_.chain, self.states_.rules
        return (
            super()._is_consistent()
            and np.array_equal(chain.legal(), rules.legal())
            and np.array_equal(chain.edges > -np.inf, rules.edges == 0)
        )

    def _block_limit(self) -> int:
        # The kernels are so fast that with smaller blocks, threads would wait for each other.
        return 24_000

    def _scores(self, sentences: Sentences) -> tuple[Chain, Array]:
        return self.model_.scores(sentences)

    def _fit(self, sentences: Sentences, targets: Targets, context: FitContext) -> None:
        states, held_out = self.states_, context.held_out
        words, word_ids = words_of(sentences).distinct()
        smoothing = self.alpha, self.backoff, self.max_suffix
        estimate = HMMEstimator(words, states, *smoothing)

        def count(weights: Array) -> Counts:
            weighted = replace(targets, weights=weights)
            return Counts.of(weighted, word_ids, len(words), len(states))

        def update(counts: Counts) -> HMMModel:
            self.model_: HMMModel = estimate(counts)
            scores = None if held_out is None else self.model_.scores(held_out)
            context.record(estimate.loss(self.model_, counts), scores)
            return self.model_

        update(count(targets.weights))
        incomplete = targets.any(targets.rows >= len(states))
        discount = np.where(targets.any_labelled(), 1, self.unlabelled_weight)
        weights = targets.weights * incomplete * discount
        if self.max_iterations and weights.any():
            from ._baum_welch import BaumWelch

            complete = count(targets.weights * ~incomplete)
            BaumWelch(word_ids, replace(targets, weights=weights)).run(
                self.model_,
                lambda expected: update(complete + expected),
                self.max_iterations,
            )
