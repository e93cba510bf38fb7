"""Parameters that change how a fit runs, and not what it learns."""

from dataclasses import dataclass

from .._utils import PositiveInt


@dataclass(kw_only=True, repr=False, eq=False)
class ThreadParameters:
    """For estimators that use several cores.

    Parameters
    ----------
    n_threads
        None uses all cores, or the worker's share inside a parallel search. Results
        do not depend on it, but for rounding in the neural estimators.
    """

    n_threads: PositiveInt | None = None


@dataclass(kw_only=True, repr=False, eq=False)
class ProgressParameters(ThreadParameters):
    """For estimators that train in iterations.

    Parameters
    ----------
    verbose : bool
        Show a progress bar.

    Attributes
    ----------
    history_ : list of dict
        For each iteration or epoch: its "iteration" and "loss", and its "val_score" if there was
        validation data.
    n_iter_ : int
        The number of iterations or epochs.
    """

    verbose: bool | int = False
