"""The record of a fit, and its progress bar."""

from typing import Any, Self


class History:
    """Collects ``history_``."""

    def __init__(self, title: str = "", verbose: bool | int = False) -> None:
        self.entries: list[dict[str, float]] = []
        self._bar: Any = None
        if verbose:
            from tqdm.auto import tqdm

            self._bar = tqdm(desc=title, unit=" iterations")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def append(self, loss: float, val_score: float | None) -> None:
        """Record one iteration."""
        measures = {"loss": float(loss)}
        if val_score is not None:
            measures["val_score"] = val_score
        self.entries.append({"iteration": len(self.entries) + 1, **measures})
        if self._bar is not None:
            self._bar.set_postfix(measures, refresh=False)
            self._bar.update()
