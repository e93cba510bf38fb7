"""The record of a tagger's fit."""

from collections.abc import Callable

from .._chain import Chain
from .._data import Lineage, Sentences
from .._utils import Array, History


class Progress(History):
    """A history that can score the validation sentences.

    Attributes
    ----------
    held_out : Sentences or None
        Those sentences. A trainer passes their scores to `record`.
    lineage : Lineage
        That of the training sentences, for a trainer that holds some out itself.
    small_batch : bool
        Whether this is a warm start on too little to stand in for the earlier data.
    """

    def __init__(
        self,
        title: str,
        verbose: bool,
        held_out: Sentences | None,
        validate: Callable[[Chain, Array], float],
        lineage: Lineage,
        small_batch: bool = False,
    ) -> None:
        super().__init__(title, verbose)
        self.lineage = lineage
        self.small_batch = small_batch
        self.held_out = held_out
        self.validate = validate

    @classmethod
    def silent(cls) -> "Progress":
        """For a fit within another."""
        return cls("", False, None, lambda *_: 0.0, Lineage.of([]))

    def record(self, loss: float, scores: tuple[Chain, Array] | None = None) -> None:
        """Note one iteration, with the chain and emissions of `held_out`."""
        self.note(loss, None if scores is None else self.validate(*scores))
