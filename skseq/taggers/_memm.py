"""The maximum-entropy Markov model."""

from dataclasses import dataclass

from .._chain import Chain, Loss, memm_loss, normalize_locally
from .._compute import Array
from ._linear import LinearTagger


@dataclass(kw_only=True, repr=False, eq=False)
class MEMMTagger(LinearTagger):
    """A maximum-entropy Markov model: a softmax over each label, given the one before.

    It has the features of :class:`CRFTagger` and trains faster, above all with many
    labels. It is usually a little less accurate, since a later token cannot change how
    probable an earlier choice was.

    The parameters and attributes are those of :class:`LinearTagger` and
    :class:`BaseTagger`.

    Examples
    --------
    >>> X = [["Ada", "lives", "in", "Paris"], ["Bob", "likes", "New", "York"]]
    >>> y = [["B-PER", "O", "O", "B-LOC"], ["B-PER", "O", "B-LOC", "I-LOC"]]
    >>> MEMMTagger().fit(X, y).predict([["Ada", "likes", "Paris"]])[0]
    ['B-PER', 'O', 'B-LOC']
    """

    def _loss(self) -> Loss:
        return memm_loss

    def _normalize(self, chain: Chain, emissions: Array, offsets: Array) -> Array:
        return normalize_locally(chain, emissions, offsets)
