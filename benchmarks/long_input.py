"""The tools on one long sample, and on one ten times as long. A growth far above 10 is a fault.

The sample is a corpus's sentences, end to end. A sampler gets a few short samples beside it.
"""

import argparse
import gc
import re
import warnings
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import chain
from typing import Any

from corpora import conll2003, gsdsimp_ner
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import make_pipeline
from surface import as_strings, sized
from timing import fastest, table, timed

from skseq import sampling
from skseq.features import Gazetteer, TokenFeatures
from skseq.spans import convert_scheme, tags_to_spans
from skseq.taggers import CRFTagger, HMMTagger
from skseq.text import SpanExtractor, WordSegmenter

#: A name, and what makes the call to time from a number of tokens.
Job = tuple[str, Callable[[int], Callable[[], Any]]]
SYNONYMS = {"the": ["a"], "said": ["told us"], "in": ["within"], "last year": ["then"]}


@cache
def english() -> tuple[list[Any], list[Any]]:
    X, y = conll2003("train")
    return X, convert_scheme(y, "IOB2")


@cache
def chinese() -> tuple[list[Any], list[Any]]:
    return gsdsimp_ner("train")


def sentence(n: int, corpus: Any = english) -> tuple[list[Any], list[Any]]:
    """A data set of one sentence."""
    X, y = ([list(chain(*rows))] for rows in sized(corpus(), n))
    return X, y


def document(n: int, gap: str = " ") -> tuple[list[Any], list[Any]]:
    """A data set of one text with spans, with this between its sentences."""
    texts, rows = as_strings(sized(english(), n))
    spans, origin = [], 0
    for text, row in zip(texts, rows, strict=True):
        spans += [(origin + a, origin + b, label) for a, b, label in row]
        origin += len(text) + len(gap)
    return [gap.join(texts)], [spans]


def nested(n: int) -> tuple[list[Any], list[Any]]:
    """With a span in each span, and one around them all."""
    X, (spans,) = document(n)
    inner = [(a, X[0].find(" ", a, b), "first") for a, b, _ in spans]
    return X, [[(0, len(X[0]), "all"), *spans, *(s for s in inner if s[1] > 0)]]


def names() -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for words, tags in zip(*sized(english(), 20_000), strict=True):
        for start, stop, label in tags_to_spans(tags):
            found.setdefault(label, []).append(" ".join(words[start:stop]))
    return found


def samplers() -> Iterator[Job]:
    augment = sampling.Augmenter(
        n_copies=2, synonyms=SYNONYMS, mentions=names(), random_state=0
    ).fit_resample
    shapes = {
        "a sentence": sentence,
        "a sentence without a scheme": lambda n: (
            X := sentence(n)[0], [[f"t{len(word)}" for word in X[0]]]
        ),
        "a text with spans": document,
        "a text with nested spans": nested,
        "a text with a class": lambda n: (document(n)[0] + ["a"], [0, 1]),
        "tokens with a class": lambda n: (sentence(n)[0] + [["a"]], [0, 1]),
    }  # fmt: skip
    for name, shape in shapes.items():
        yield f"Augmenter, {name}", lambda n, shape=shape: partial(augment, *shape(n))

    X, y = sized(english(), 500)
    texts, classes = list(map(" ".join, X)), [len(words) % 2 for words in X]
    shapes = {
        "a sentence": lambda n: (X + sentence(n)[0], y + sentence(n)[1]),
        "a text with a class": lambda n: (texts + document(n)[0], [*classes, 0]),
    }
    for name, shape in shapes.items():
        model = HMMTagger() if name == "a sentence" else None
        for sampler in (
            sampling.SequenceSampler(),
            sampling.DifficultySampler(model, random_state=0),
            sampling.RedundancySampler(model, min_count=1, random_state=0),
        ):
            yield (
                f"{type(sampler).__name__}, {name}",
                lambda n, s=sampler, shape=shape: partial(s.fit_resample, *shape(n)),
            )


def segmenters() -> Iterator[Job]:
    train = sized(chinese(), 20_000)[0]
    terms = sorted({word for row in train for word in row if len(word) > 2})

    def text(n: int) -> list[str]:
        return ["".join(sentence(n, chinese)[0][0])]

    for name, options in {
        "": {},
        " with a dictionary": {"dictionary": terms},
        " without a lexicon": {"lexicon": False},
    }.items():
        predict = WordSegmenter(**options).fit(train).predict
        yield f"WordSegmenter.predict{name}", lambda n, f=predict: partial(f, text(n))
    quick = WordSegmenter(CRFTagger(max_iterations=3))
    yield "WordSegmenter.fit", lambda n: partial(quick.fit, sentence(n, chinese)[0])
    yield "WordSegmenter.score", lambda n: partial(quick.score, sentence(n, chinese)[0])


def extractors() -> Iterator[Job]:
    rules = names() | {"YEAR": [re.compile(r"\b\d{4}")]}
    for name, shape, options in (
        ("one line", document, {}),
        ("lines", partial(document, gap="\n"), {}),
        ("paragraphs", partial(document, gap="\n\n"), {}),
        ("nested spans", nested, {}),
        ("rules", document, {"rules": rules}),
        ("a pattern's tokens", document, {"tokenizer": re.compile(r"\S+")}),
    ):
        quick = SpanExtractor(HMMTagger(), **options)
        yield (
            f"SpanExtractor.fit, {name}",
            lambda n, q=quick, s=shape: partial(q.fit, *s(n)),
        )
        fitted = SpanExtractor(CRFTagger(max_iterations=20), **options).fit(
            *shape(5000)
        )
        yield (
            f"SpanExtractor.score, {name}",
            lambda n, f=fitted, s=shape: partial(f.score, *s(n)),
        )


def transformers() -> Iterator[Job]:
    train = sized(english(), 5000)
    for name, call in {
        "Gazetteer": make_pipeline(Gazetteer(names()), CRFTagger()).fit(*train).predict,
        "Gazetteer with patterns": Gazetteer([re.compile(r"\d+ ?%?")]).fit().transform,
        "TokenFeatures": TokenFeatures().fit(train[0]).transform,
    }.items():
        yield name, lambda n, call=call: partial(call, sentence(n)[0])


def measure(size: int, only: list[str]) -> Iterator[list[str]]:
    for name, prepare in chain(samplers(), segmenters(), extractors(), transformers()):
        if only and not any(part in name for part in only):
            continue
        prepare(200)()  # compiles and imports
        calls = prepare(size), prepare(10 * size)
        gc.freeze()  # the corpora would slow each collection
        times = [timed(call)[0] for call in calls]
        if times[1] < 1:
            times = list(map(min, times, fastest(*calls, rounds=2)))
        yield [name, *(f"{1000 * t:.1f}" for t in times), f"{times[1] / times[0]:.1f}"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tokens", type=int, default=20_000, help="of the short one")
    parser.add_argument(
        "--only", nargs="+", default=[], help="parts of the calls' names"
    )
    options = parser.parse_args()
    warnings.simplefilter("ignore", ConvergenceWarning)
    table(
        ["Call", "Short, ms", "Long, ms", "Growth"],
        measure(options.tokens, options.only),
    )
