"""What a tagger's fit has beside its training data."""

from collections.abc import Callable
from dataclasses import dataclass, field

from .._chain import Chain
from .._data import Lineage, Sentences
from .._utils import Array, History


@dataclass
class FitContext:
    """The history of a fit, its validation data, and where its samples came from."""

    history: History = field(default_factory=History)
    #: The validation sentences, and their score given a chain and their emissions.
    held_out: Sentences | None = None
    validate: Callable[[Chain, Array], float] = lambda *_: 0.0
    #: That of the training sentences, for a tagger that holds some out itself.
    lineage: Lineage = field(default_factory=lambda: Lineage.of([]))
    #: Whether this is a warm start on too little to stand in for the earlier data.
    is_small_batch: bool = False

    def record(self, loss: float, scores: tuple[Chain, Array] | None = None) -> None:
        """Record one iteration, with the chain and emissions of `held_out`."""
        self.history.append(loss, None if scores is None else self.validate(*scores))
