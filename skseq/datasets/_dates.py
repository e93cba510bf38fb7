"""Dates in two formats."""

from datetime import date, timedelta
from typing import Annotated, Any

import numpy as np

from .._utils import Range, checked, draw_seed

_FIRST, _N_DAYS = date(1950, 1, 1), 36_525
#: strftime would follow the locale.
_MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec"


@checked
def make_dates(
    n_dates: Annotated[int, Range(0, _N_DAYS)] = 4000, *, random_state: Any = None
) -> tuple[list[str], list[str]]:
    """Distinct dates from 1950 to 2049, as ``98-02-26`` and as ``26/Feb/1998``.

    A model has to infer the century.

    Parameters
    ----------
    n_dates : int, default=4000
        At most 36,525.
    random_state : int, RandomState or None, default=None

    Returns
    -------
    X, y : lists of str

    Examples
    --------
    >>> X, y = make_dates(36_525)
    >>> y[X.index("98-02-26")]
    '26/Feb/1998'
    """
    days = np.random.default_rng(draw_seed(random_state)).permutation(_N_DAYS)[:n_dates]
    dates, months = [_FIRST + timedelta(day) for day in days.tolist()], _MONTHS.split()
    y = [f"{d:%d}/{months[d.month - 1]}/{d.year}" for d in dates]
    return [f"{d:%y-%m-%d}" for d in dates], y
