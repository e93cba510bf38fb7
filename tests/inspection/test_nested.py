"""Highlighted spans that nest or cross, read back by an HTML parser."""

import random
from collections import Counter
from xml.etree import ElementTree

import pytest

from skseq.inspection import highlight


def read_back(element, labels=()):
    """Each character, with the labels of the marks around it."""
    found = [(c, labels) for c in element.text or ""]
    for child in element:
        if child.tag == "mark":
            found += read_back(child, (*labels, child.get("title")))
        found += [(c, labels) for c in child.tail or ""]
    return found


def test_no_character_or_span_is_lost_or_repeated():
    rng = random.Random(0)
    for _ in range(300):
        text = "".join(rng.choices("a <>&\"'\n北", k=10))
        spans = [
            (*sorted(rng.sample(range(11), 2)), f'"><b>{k}')
            for k in range(rng.randrange(7))
        ]
        root = ElementTree.fromstring(highlight([text], [spans + spans[:1]]).html)
        shown = read_back(root)
        assert "".join(c for c, _ in shown) == text
        notes = Counter(note.text for note in root.iter("small"))
        assert notes == Counter(span[2] for span in spans)
        for i, (_, labels) in enumerate(shown):
            around = [span for span in spans if span[0] <= i < span[1]]
            around.sort(key=lambda span: (span[0], -span[1]))
            assert list(labels) == [span[2] for span in around]


@pytest.mark.parametrize(
    ("spans", "expected"),
    [
        ([(1, 2, "B"), (0, 3, "A")], "[a [b B] c A]"),
        ([(0, 2, "B"), (0, 2, "A")], "[[a b B] A] c"),
        ([(0, 2, "A"), (1, 3, "B")], "[a [b…] A][… c B]"),
    ],
)
def test_plain_text(spans, expected):
    assert highlight([["a", "b", "c"]], [spans]).text == expected
    by_character = [(2 * a, 2 * b - 1, label) for a, b, label in spans]
    assert highlight(["a b c"], [by_character]).text == expected
