"""Mistyped names on the command line and in configurations."""

import difflib
from collections.abc import Collection, Iterable


def check_keys(keys: Iterable[str], known: Collection[str], what: str) -> None:
    """Refuse an unknown key, naming the nearest right one."""
    for key in keys:
        if key not in known:
            folded = {name.lower(): name for name in known}
            nearest = difflib.get_close_matches(key.lower(), folded, 1, 0.5)
            advice = (
                f"Did you mean {folded[nearest[0]]!r}?"
                if nearest
                else f"Choose from {sorted(known)[:30]}."
            )
            raise ValueError(f"{key!r} is not {what}. {advice}")
