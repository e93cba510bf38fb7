"""What a fitted tagger shows of the tokens that it was trained on."""

import re
from itertools import compress
from typing import Any

from .._data import LINE_BREAK
from .._meta import innermost
from ..taggers import BaseTagger

#: Letters and digits of the scripts that put spaces between words, with their accents.
_WORD = (
    r"(?:[^\W_\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\ua000]|[\u0300-\u0dff])"
)
_CHINESE_WORD = re.compile(r"[\u3400-\u9fff]{2}")
#: Tokens much as the Penn Treebank and CoNLL have them.
TREEBANK = re.compile(
    rf"""
    (?:[A-Za-z]\.){{2,}} | (?:[A-Z]|Mrs?|Ms|Dr|St|Jr|Co|Corp|Inc|Ltd)\.(?!\w)  # abbreviations
    | {_WORD}+?(?=n['’]t\b) | n['’]t\b | ['’](?:s|d|m|re|ve|ll)\b  # clitics
    | {_WORD}+(?:(?:[-&/]|(?<=\d)[.,:](?=\d)|['’](?!(?:s|d|m|re|ve|ll)\b)){_WORD}+)*
    | -- | \.\.\. | \S
    """,
    re.VERBOSE,
)


def _vocabulary(tagger: BaseTagger) -> list[str]:
    """The words that a linear model, a network's linear path or an HMM knows; else none."""
    model: Any = getattr(getattr(tagger, "linear_", tagger), "model_", None)
    if hasattr(model, "words"):
        return list(model.words.unpack())
    names = model.vectorizer.names.unpack() if hasattr(model, "vectorizer") else []
    prefixes = "word[0]:", "word.norm[0]:"
    return [name.partition(":")[2] for name in names if name.startswith(prefixes)]


def tokenizer_for(tagger: BaseTagger) -> Any:
    """The tokenizer whose tokens are most like those of its training."""
    words = _vocabulary(tagger)
    if sum(map(bool, map(_CHINESE_WORD.match, words))) > 0.3 * len(words):
        raise ValueError(
            "This tagger was trained on Chinese words. Pass the tokenizer that finds them: a "
            "fitted WordSegmenter, or tokenizer='jieba'."
        )
    return (
        "char" if sum(len(word) == 1 for word in words) > 0.9 * len(words) else TREEBANK
    )


def reads_line_breaks(tagger: BaseTagger) -> bool:
    """Whether it was trained on documents with a token between their sentences."""
    return LINE_BREAK in _vocabulary(tagger)


def span_types(model: Any) -> set[str]:
    """The labels of the spans that a fitted model can find."""
    if isinstance(last := innermost(model), BaseTagger):
        states = last.states_
        return set(compress(states.types, states.inside))
    return {tag[2:] for tag in model.classes_} - {""}
