"""Synthetic invoices, whose fields only their lines and their neighbours tell apart."""

from string import Formatter
from typing import Any

import numpy as np

from .._utils import NonNegativeInt, checked, draw_seed

#: The ways to write each block. A field in capitals is a span.
_BLOCKS = [
    ["Invoice No{NUMBER}", "INVOICE #{NUMBER}", "Ref INV{NUMBER} of {day} May"],
    [
        "Bill to:\n{NAME}\n{COMPANY}\n{day} {words} Road",
        "Sold to\n{NAME}\n{COMPANY}\n{words}",
        "Customer: {NAME}\n{COMPANY}",
    ],
    ["{words} CPL{ITEM} {WEIGHT}kg", "Item SKU{ITEM}, net {WEIGHT}g\n{words} x{day}"],
    [
        "Total: USD{AMOUNT}",
        "Due EUR{AMOUNT}\nPay within {day} days",
        "{AMOUNT}GBP in all",
    ],
]


@checked
def make_forms(
    n_texts: NonNegativeInt = 200, *, random_state: Any = None
) -> tuple[list[str], list[list[tuple[int, int, str]]]]:
    """Synthetic invoices, with fields on lines of their own and values glued to their units.

    The labels are "AMOUNT", "COMPANY", "ITEM", "NAME", "NUMBER" and "WEIGHT". Names and
    companies are one to three random words alike.

    Parameters
    ----------
    n_texts : int, default=200
    random_state : int, RandomState or None, default=None

    Returns
    -------
    X : list of str
    y : list of lists of (start, end, label)

    Examples
    --------
    >>> X, y = make_forms(1, random_state=0)
    >>> len(y[0])
    6
    """
    rng = np.random.default_rng(draw_seed(random_state))

    def word() -> str:
        pairs = zip(
            rng.choice(list("bdfklmnrstv"), 3),
            rng.choice(list("aeiou"), 3),
            strict=True,
        )
        return "".join(map("".join, pairs))[: rng.integers(3, 7)].title()

    def value(field: str) -> str:
        if field in ("NAME", "COMPANY", "words"):
            return " ".join(word() for _ in range(rng.integers(1, 4)))
        if field == "AMOUNT":
            return f"{rng.uniform(1, 3000):,.2f}"
        return str(rng.integers(1, {"day": 29, "WEIGHT": 500}.get(field, 99_999)))

    X, y = [], []
    for _ in range(n_texts):
        blocks = [str(rng.choice(_BLOCKS[b])) for b in rng.permutation(len(_BLOCKS))]
        text, spans = "", []
        for literal, field, *_ in Formatter().parse(
            ("\n" * rng.integers(1, 3)).join(blocks)
        ):
            start = len(text := text + literal)
            text += value(field) if field else ""
            if field and field.isupper():
                spans.append((start, len(text), field))
        X.append(text)
        y.append(spans)
    return X, y
