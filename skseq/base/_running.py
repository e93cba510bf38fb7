"""Parameters that change how a fit runs, and not what it learns."""

from dataclasses import dataclass

from .._utils import check_number


@dataclass(kw_only=True, repr=False, eq=False)
class ThreadParameters:
    """For estimators that use several cores.

    Parameters
    ----------
    n_threads : int, default=None
        By default all cores, or the worker's share inside a parallel search. Results
        do not depend on it, but for rounding in the neural estimators.
    """

    n_threads: int | None = None

    def _check_parameters(self) -> None:
        if self.n_threads is not None:
            check_number(self.n_threads, "n_threads", 1, integer=True)


@dataclass(kw_only=True, repr=False, eq=False)
class ProgressParameters(ThreadParameters):
    """For estimators that train in iterations, beside :class:`ThreadParameters`.

    Parameters
    ----------
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    history_ : list of dict
        Each iteration's "iteration" and "loss", and its "val_score" if there was
        validation data.
    n_iter_ : int
    """

    verbose: bool = False
