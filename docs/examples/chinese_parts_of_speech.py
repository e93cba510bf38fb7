"""
How do I get Chinese words with their parts of speech?
======================================================

Treat each word as a span over characters, with its part of speech as the label. One model then
segments and tags. The training text is synthetic.
"""

from itertools import accumulate, pairwise

from skseq.datasets import make_pos
from skseq.text import SpanExtractor


def as_spans(words, tags):
    bounds = pairwise(accumulate(map(len, words), initial=0))
    return [(start, end, tag) for (start, end), tag in zip(bounds, tags, strict=True)]


words, tags = make_pos(600, language="zh", random_state=0)
X, y = list(map("".join, words)), list(map(as_spans, words, tags))
extractor = SpanExtractor().fit(X[:500], y[:500])
print(f"F1 of words with their tags: {extractor.score(X[500:], y[500:]):.3f}")
for spans in extractor.predict(X[500:503]):
    print(" ".join(f"{span.text}/{span.label}" for span in spans))
