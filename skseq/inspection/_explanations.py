"""Why a model gives the answer that it does."""

import reprlib
from itertools import pairwise, repeat
from typing import Any, NamedTuple

import numpy as np

from .._data import Text, check_texts, locate_tokens
from .._meta import in_container_of, innermost, is_extractor, unwrap
from .._utils import Array, gc_paused

#: A longer text is split into this many chunks, whose tokens share the chunk's attribution.
_MAX_CHUNKS = 256


class Contribution(NamedTuple):
    """One term of a path's score."""

    #: The token's position; in a raw text, that of its first character.
    token: int
    #: The model's state there: its label, and perhaps its place in the span.
    state: Any
    #: An attribute such as ``"word.suffix3[0]:ing"``, or a term in brackets.
    feature: str
    value: float


@gc_paused()
def feature_contributions(
    model: Any, X: Any, y: Any = None
) -> list[list[Contribution]]:
    """The terms that add up to the score of a linear tagger's path through each sentence.

    A path's probability is proportional to the exponential of that sum. Beside the attributes
    there may be "(after ...)" for the transition, "(word vectors)", "(other mentions)",
    "(class weight)" and the MEMM's "(normaliser)".

    Parameters
    ----------
    model : fitted CRFTagger or MEMMTagger, or a Pipeline or search around one
        Or a SpanExtractor with one, whose outermost spans are explained.
    X : list of sentences, or of strings
    y : list of lists of labels or of spans, default=None
        The paths to explain; by default the predicted ones. The model fills in any None.

    Returns
    -------
    list of lists of :class:`Contribution`
        In order of token, and for each the largest first.

    Examples
    --------
    >>> from skseq.taggers import CRFTagger
    >>> tagger = CRFTagger(templates=["word[0]"]).fit([["in", "Oslo"]], [["O", "B-LOC"]])
    >>> [term[:3] for term in feature_contributions(tagger, [["Oslo"]])[0]]
    [(0, 'B-LOC (only)', 'word[0]:Oslo')]
    """
    tagger, X = unwrap(model, X)
    if is_extractor(tagger):
        tokens, offsets, tags = tagger.align(X, y)
        by_token = feature_contributions(
            tagger.tagger_, tokens, None if y is None else tags[0]
        )
        return [
            [term._replace(token=own[term.token][0]) for term in terms]
            for terms, own in zip(by_token, offsets, strict=True)
        ]
    if not hasattr(tagger, "explain"):
        raise TypeError(
            f"feature_contributions needs a CRFTagger or a MEMMTagger; got {tagger!r}. For a "
            "classifier, use token_attributions."
        )
    rows = tagger.explain(X, y)
    for terms in rows:  # in place, since there are dozens for each token
        terms[:] = map(tuple.__new__, repeat(Contribution), terms)
    return rows


def token_attributions(
    model: Any, X: Any, label: Any = None
) -> list[list[tuple[str, float]]]:
    """How much each token of a text contributes to a class.

    That is how far the class's log odds fall when the token is left out. So it works for any
    classifier, but two tokens that say the same thing hide each other. In a text of over 256
    tokens, neighbours are left out together.

    Parameters
    ----------
    model : fitted classifier, Pipeline or search
        It needs ``predict_proba``.
    X : list of texts
    label : default=None
        The class; by default each text's most probable.

    Returns
    -------
    list of lists of (token, float)

    Examples
    --------
    >>> from skseq.classifiers import RetrievalClassifier
    >>> model = RetrievalClassifier().fit(["my card", "my parcel"], ["billing", "delivery"])
    >>> max(token_attributions(model, ["is my card lost"])[0], key=lambda pair: pair[1])[0]
    'card'
    """
    last = innermost(model)
    if not hasattr(model, "predict_proba") or hasattr(last, "predict_spans"):
        raise TypeError(
            f"token_attributions needs a classifier with predict_proba; got {model!r}. For a "
            "linear tagger, use feature_contributions."
        )
    if getattr(last, "pairs", False):
        raise TypeError(
            "token_attributions explains single texts, but this model reads pairs."
        )
    texts, classes = check_texts(X), np.asarray(model.classes_).tolist()
    if label is not None and label not in classes:
        raise ValueError(
            f"label is {label!r}, but the classes are {reprlib.repr(classes)}."
        )
    tokenizer, results = getattr(last, "tokenizer", None), []
    for first in range(0, len(texts), 64):
        batch = [_leave_out(text, tokenizer) for text in texts[first : first + 64]]
        inputs = in_container_of(X, [v for _, _, variants in batch for v in variants])
        remaining = np.asarray(model.predict_proba(inputs), float).clip(1e-300)
        for tokens, bounds, variants in batch:
            probabilities, remaining = np.split(remaining, [len(variants)])
            c = probabilities[0].argmax() if label is None else classes.index(label)
            others = np.delete(probabilities, c, 1).sum(1).clip(1e-300)
            odds, sizes = np.log(probabilities[:, c]) - np.log(others), np.diff(bounds)
            shares = np.repeat((odds[0] - odds[1:]) / sizes, sizes)
            results.append(list(zip(tokens, shares.tolist(), strict=True)))
    return results


def _leave_out(text: Text, tokenizer: Any) -> tuple[list[str], Array, list[Text]]:
    """The tokens, the bounds of their chunks, and the text: whole, then without each chunk."""
    if isinstance(text, str):
        located = locate_tokens([text], tokenizer)
        tokens, extents = located.words.unpack(), located.spans.tolist()
    else:
        tokens, extents = text, [[t, t + 1] for t in range(len(text))]
    n_chunks = min(len(tokens), _MAX_CHUNKS)
    bounds = np.linspace(0, len(tokens), n_chunks + 1).round().astype(int)
    whole: Any = text
    gap = " " if isinstance(text, str) else []
    variants = [
        whole[: extents[a][0]] + gap + whole[extents[b - 1][1] :]
        for a, b in pairwise(bounds)
    ]
    return tokens, bounds, [text, *variants]
