"""What the cells of a column hold: the evidence, where a file has no titles."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from ..._data import check_labels
from ...spans._tags import infer_scheme, split_tag

#: A number or a name with one, as in "12", "3-4" or "Sentence: 7".
IDENTIFIER = re.compile(r"[ -/:-~]*\d[ -~]*")
#: CoNLL-2012 writes a span as "(ORG*", "*", "*)", and one of one token as "(ORG)".
BRACKETS = re.compile(r"(?:\(([^*()]+)|(?=\*))\*?(\))?")
#: More than a token: two words, or four Chinese characters.
PHRASE = re.compile(r"\S\s+\S|(?:[\u3400-\u9fff].*?){4}")


def share[T](test: Callable[[T], Any], cells: Sequence[T]) -> float:
    """The share of the cells that pass a test."""
    return sum(map(bool, map(test, cells))) / max(len(cells), 1)


def are_phrases(cells: Sequence[str]) -> bool:
    """Whether most cells are too long for a token."""
    return share(PHRASE.search, cells) > 0.5


def are_repeated(cells: Sequence[str]) -> bool:
    """Whether the values come twice or more on average, as labels do."""
    return 0 < 2 * len(set(cells)) <= len(cells)


def are_tags(cells: Sequence[str]) -> bool:
    """Whether the cells mark spans, or are all "O"."""
    return infer_scheme(check_labels([list(cells)])) is not None


def span_types(cells: Sequence[str]) -> set[str]:
    """The types in tags such as "B-PER"."""
    return {parts[1] for parts in map(split_tag, set(cells)) if parts and parts[1]}
