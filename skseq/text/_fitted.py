"""What a fitted tagger shows of the tokens that it was trained on."""

import re
from itertools import compress
from typing import Any

from .._data import LINE_BREAK
from .._features import CHARACTER_TEMPLATES
from .._meta import innermost
from ..taggers import BaseTagger

#: Letters and digits of the scripts that put spaces between words, with their accents.
_WORD = (
    r"(?:[^\W_\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\ua000]|[\u0300-\u0dff])"
)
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


def _linear_model(tagger: BaseTagger) -> Any:
    """A linear tagger's model, or that of a network's linear path; otherwise None."""
    model = getattr(getattr(tagger, "linear_", tagger), "model_", None)
    return model if hasattr(model, "vectorizer") else None


def tokenizer_for(tagger: BaseTagger) -> Any:
    """The tokenizer whose tokens are most like those of its training."""
    model = _linear_model(tagger)
    is_by_character = model and set(model.vectorizer.templates) >= set(
        CHARACTER_TEMPLATES
    )
    return "char" if is_by_character else TREEBANK


def reads_line_breaks(tagger: BaseTagger) -> bool:
    """Whether it was trained on documents with a token between their sentences."""
    model = _linear_model(tagger)
    marker = f"word.shape[0]:{LINE_BREAK}\0".encode()
    return model is not None and marker in model.vectorizer.names.data.tobytes()


def span_types(model: Any) -> set[str]:
    """The labels of the spans that a fitted model can find."""
    if isinstance(last := innermost(model), BaseTagger):
        states = last.states_
        return set(compress(states.types, states.inside))
    return {tag[2:] for tag in model.classes_} - {""}
