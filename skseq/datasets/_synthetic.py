"""Synthetic corpora, drawn from small grammars. Scores on them say little about real text."""

from typing import Any, Literal, NamedTuple

import numpy as np
from sklearn.utils import check_random_state

from .._utils import NonNegativeInt, checked, offsets_of
from ..spans import spans_to_tags
from ._grammars import CHINESE, ENGLISH, ENTITIES

Corpus = tuple[list[list[str]], list[list[str]]]
_Language = Literal["en", "zh"]


class _Sentence(NamedTuple):
    words: list[str]
    pos: list[str]
    entities: list[tuple[int, int, str]]


@checked
def _draw(
    n_sentences: NonNegativeInt, language: _Language, random_state: Any
) -> list[_Sentence]:
    rng = check_random_state(
        np.random.RandomState() if random_state is None else random_state
    )
    grammar = ENGLISH if language == "en" else CHINESE
    rules = {
        name: [option.split() for option in rule.split("|")]
        for name, rule in grammar.items()
    }

    def expand(rule: str, sentence: _Sentence) -> None:
        start, glue = len(sentence.words), False
        for symbol in rules[rule][rng.randint(len(rules[rule]))]:
            if symbol in rules:
                expand(symbol, sentence)
            elif symbol != "+":
                word, tag = symbol.split("/")
                sentence.words.append(word)
                sentence.pos.append(tag)
            if glue:
                sentence.words[-2:] = ["".join(sentence.words[-2:])]
                sentence.pos.pop()
            glue = symbol == "+"
        if rule in ENTITIES:
            sentence.entities.append((start, len(sentence.words), rule))

    sentences = [_Sentence([], [], []) for _ in range(n_sentences)]
    for sentence in sentences:
        expand("SENTENCE", sentence)
        sentence.words[0] = sentence.words[0].capitalize()
    return sentences


def _by_character(
    words: list[str], spans: list[tuple[int, int, str]]
) -> tuple[list[str], list[tuple[int, int, str]]]:
    offsets = offsets_of(list(map(len, words))).tolist()
    spans = [(offsets[a], offsets[b], span_type) for a, b, span_type in spans]
    return list("".join(words)), spans


def make_ner(
    n_sentences: int = 500,
    *,
    language: _Language = "en",
    scheme: str = "IOB2",
    random_state: Any = None,
) -> Corpus:
    """Synthetic sentences with people, places and organisations: PER, LOC and ORG.

    Parameters
    ----------
    n_sentences : int, default=500
    language : {"en", "zh"}, default="en"
        English tokens are words, and Chinese tokens are characters.
    scheme : str, default="IOB2"
    random_state : int, RandomState or None, default=None

    Returns
    -------
    X, y : lists of lists of str

    Examples
    --------
    >>> X, y = make_ner(100, language="zh", scheme="BMES", random_state=0)
    >>> len(X), len(X[0]) == len(y[0])
    (100, True)
    """
    X, y = [], []
    for tokens, _, entities in _draw(n_sentences, language, random_state):
        if language == "zh":
            tokens, entities = _by_character(tokens, entities)
        X.append(tokens)
        y.append(spans_to_tags(entities, len(tokens), scheme))
    return X, y


def make_pos(
    n_sentences: int = 500, *, language: _Language = "en", random_state: Any = None
) -> Corpus:
    """Synthetic sentences of words, with Universal Dependencies parts of speech.

    Parameters
    ----------
    n_sentences : int, default=500
    language : {"en", "zh"}, default="en"
    random_state : int, RandomState or None, default=None

    Returns
    -------
    X, y : lists of lists of str

    Examples
    --------
    >>> X, y = make_pos(1, random_state=0)
    >>> X[0][-1], y[0][-1]
    ('.', 'PUNCT')
    """
    sentences = _draw(n_sentences, language, random_state)
    return [s.words for s in sentences], [s.pos for s in sentences]


def make_segmentation(n_sentences: int = 500, *, random_state: Any = None) -> Corpus:
    """Synthetic Chinese sentences of characters, with B, M, E and S marking the words.

    Parameters
    ----------
    n_sentences : int, default=500
    random_state : int, RandomState or None, default=None

    Returns
    -------
    X, y : lists of lists of str

    Examples
    --------
    >>> X, y = make_segmentation(1, random_state=0)
    >>> X[0][-1], y[0][-1]
    ('。', 'S')
    """
    X, y = [], []
    for words, _, _ in _draw(n_sentences, "zh", random_state):
        by_word = [(i, i + 1, "") for i in range(len(words))]
        characters, spans = _by_character(words, by_word)
        X.append(characters)
        y.append(spans_to_tags(spans, len(characters), "BMES"))
    return X, y
