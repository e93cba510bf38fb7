"""The maximum-entropy Markov model."""

from dataclasses import dataclass
from functools import partial

from .._chain import DIRECTIONS, Chain, Loss, memm_loss, normalize_locally
from .._utils import Array, check_choice
from ._linear import LinearTagger


@dataclass(kw_only=True, repr=False, eq=False)
class MEMMTagger(LinearTagger):
    """A maximum-entropy Markov model: a softmax over each label, given its neighbour.

    It has the features of :class:`CRFTagger`, and is usually a little less accurate.
    Training time grows with the number of labels, not with its square, so it pays when
    there are hundreds.

    It has the parameters and attributes of :class:`LinearTagger` and
    :class:`BaseTagger`, and the following.

    Parameters
    ----------
    direction : {"both", "forward", "backward"}, default="both"
        "forward" is the classic model, which conditions each label on the one before.
        It has label bias: the end of a long span cannot overturn the type chosen at its
        start. "both" uses one set of weights in each direction, and averages the two
        log probabilities in training and in prediction.

    Examples
    --------
    >>> X = [["Ada", "lives", "in", "Paris"], ["Bob", "likes", "New", "York"]]
    >>> y = [["B-PER", "O", "O", "B-LOC"], ["B-PER", "O", "B-LOC", "I-LOC"]]
    >>> MEMMTagger().fit(X, y).predict([["Ada", "lives", "in", "New", "York"]])[0]
    ['B-PER', 'O', 'O', 'B-LOC', 'I-LOC']
    """

    direction: str = "both"

    def _loss(self) -> Loss:
        check_choice(self.direction, "direction", DIRECTIONS)
        self.direction_ = self.direction
        return partial(memm_loss, direction=self.direction)

    def _normalize(self, chain: Chain, emissions: Array, offsets: Array) -> Array:
        return normalize_locally(chain, emissions, offsets, self.direction_)
