"""The record of a fit, and its progress bar."""

from collections.abc import Callable
from typing import Any, Self

from .._chain import Chain
from .._compute import Array
from .._data import Sentences


class Progress:
    """Collects ``history_``.

    Attributes
    ----------
    held_out : Sentences or None
        The validation sentences. A trainer passes their scores to `record`.
    """

    def __init__(
        self,
        title: str,
        verbose: bool,
        held_out: Sentences | None,
        validate: Callable[[Chain, Array], float],
    ) -> None:
        self.history: list[dict[str, float]] = []
        self.held_out = held_out
        self.validate = validate
        self._bar: Any = None
        if verbose:
            from tqdm.auto import tqdm

            self._bar = tqdm(desc=title, unit=" iterations")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def record(self, loss: float, scores: tuple[Chain, Array] | None = None) -> None:
        """Note one iteration, with the chain and emissions of `held_out`."""
        self.note(loss, None if scores is None else self.validate(*scores))

    def note(self, loss: float, val_score: float | None) -> None:
        """Note one iteration."""
        measures = {"loss": float(loss)}
        if val_score is not None:
            measures["val_score"] = val_score
        self.history.append({"iteration": len(self.history) + 1, **measures})
        if self._bar is not None:
            self._bar.set_postfix(measures, refresh=False)
            self._bar.update()
