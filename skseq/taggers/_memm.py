"""The maximum-entropy Markov model."""

from dataclasses import dataclass
from typing import Literal

from .._chain import Chain, normalize_locally
from .._data import Sentences
from .._utils import Array, inherit_docs
from ._context import FitContext
from ._linear import LinearTagger
from ._linear_model import LinearTrainer


@inherit_docs("c1", "c2", "templates", "direction", "class_weight")
@dataclass(kw_only=True, repr=False, eq=False)
class MEMMTagger(LinearTagger):
    """A maximum-entropy Markov model: a softmax over each label, given its neighbour.

    It has the features of :class:`CRFTagger`, and is usually a little less accurate.
    Training time grows with the number of labels, not with its square, so it pays when
    there are hundreds.

    Parameters
    ----------
    direction
        "forward" is the classic model, which conditions each label on the one before.
        It has label bias: the end of a long span cannot overturn the type chosen at its
        start. "both" uses one set of weights in each direction, and averages the two
        log probabilities in training and in prediction.

    Attributes
    ----------
    direction_ : str
        The direction that the model was trained in.

    See Also
    --------
    CRFTagger : The same features, normalised over whole sentences.

    References
    ----------
    McCallum, Freitag and Pereira (2000). Maximum entropy Markov models for information
    extraction and segmentation.

    Examples
    --------
    >>> X = [["Ada", "lives", "in", "Paris"], ["Bob", "likes", "New", "York"]]
    >>> y = [["B-PER", "O", "O", "B-LOC"], ["B-PER", "O", "B-LOC", "I-LOC"]]
    >>> MEMMTagger().fit(X, y).predict([["Ada", "lives", "in", "New", "York"]])[0]
    ['B-PER', 'O', 'O', 'B-LOC', 'I-LOC']
    """

    direction: Literal["both", "forward", "backward"] = "both"

    def _trainer(self, context: FitContext) -> LinearTrainer:
        self.direction_ = self.direction
        options = self.n_threads, self._settings(), context, self.direction
        return LinearTrainer(self.states_, *options)

    def _scores(self, sentences: Sentences) -> tuple[Chain, Array]:
        chain, emissions = super()._scores(sentences)
        offsets = sentences.offsets
        return chain, normalize_locally(chain, emissions, offsets, self.direction_)
