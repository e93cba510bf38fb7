"""The record of a fit, and its progress bar."""

from collections.abc import Callable
from typing import Any, Self

from .._compute import Array
from .._data import Sentences


class Progress:
    """Collects ``history_``.

    Attributes
    ----------
    held_out : Sentences or None
        The validation sentences, through which a trainer passes its best path.
    """

    def __init__(
        self, title: str, verbose: bool, held_out: Sentences | None, score: Callable[[Array], float]
    ) -> None:
        self.history: list[dict[str, float]] = []
        self.held_out = held_out
        self._score = score
        self._bar: Any = None
        if verbose:
            from tqdm.auto import tqdm

            self._bar = tqdm(desc=title, unit=" iterations")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def record(self, loss: float, path: Array | None = None) -> None:
        """Note one iteration."""
        measures = {"loss": float(loss)}
        if path is not None:
            measures["val_score"] = self._score(path)
        self.history.append({"iteration": len(self.history) + 1, **measures})
        if self._bar is not None:
            self._bar.set_postfix(measures, refresh=False)
            self._bar.update()
