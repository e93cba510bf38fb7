"""What the displays share."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from .._utils import Array

#: Past this many rows, cells are too small for their numbers.
_MAX_ANNOTATED = 20


def axes_for(ax: Any, size: tuple[float, float]) -> Any:
    """These axes, or those of a new figure."""
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError(
            "Displays need matplotlib: install skseq's 'plot' extra."
        ) from error
    return pyplot.subplots(figsize=size, layout="constrained")[1] if ax is None else ax


@cache
def _characters(path: Any) -> frozenset[int]:
    from matplotlib.font_manager import get_font

    return frozenset(get_font(path).get_charmap())


def fonts_for(text: str) -> list[str]:
    """The usual font families, then installed ones for the characters that those lack."""
    from matplotlib import font_manager, rcParams

    families = list(rcParams["font.family"])
    default = font_manager.findfont(font_manager.FontProperties())
    missing = set(map(ord, text)) - _characters(default)
    fonts = sorted(
        font_manager.fontManager.ttflist, key=lambda f: ("Sans" not in f.name, f.name)
    )
    for font in fonts:
        # matplotlib's last resort has a box for every character.
        is_usable = "Last Resort" not in font.name
        if missing and is_usable and missing & _characters(font.fname):
            families.append(font.name)
            missing -= _characters(font.fname)
    return families


def draw_table(
    ax: Any,
    values: Array,
    rows: Sequence[Any],
    columns: Sequence[Any],
    number_format: str,
    **options: Any,
) -> Any:
    """Draw a heat map, and return its axes. Labels are never read as math; NaN is blank."""
    size = min(2.5 + 0.5 * len(columns), 16), min(1.8 + 0.4 * len(rows), 14)
    ax = axes_for(ax, size)
    image = ax.imshow(values, aspect="auto", **options)
    rows, columns = list(map(str, rows)), list(map(str, columns))
    text = {"fontfamily": fonts_for("".join(rows + columns)), "parse_math": False}
    ax.set_yticks(range(len(rows)), rows, **text)
    slanted = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(range(len(columns)), columns, **slanted, **text)
    if len(rows) > _MAX_ANNOTATED:
        ax.figure.colorbar(image, ax=ax)
        return ax
    for i, j in np.argwhere(~np.isnan(values)):
        is_dark = np.dot(image.to_rgba(values[i, j])[:3], [0.3, 0.6, 0.1]) < 0.5
        colour = "white" if is_dark else "black"
        number = format(values[i, j], number_format)
        ax.text(j, i, number, ha="center", va="center", color=colour, size=8)
    return ax
