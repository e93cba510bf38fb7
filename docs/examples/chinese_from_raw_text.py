"""
How do I get words and names out of Chinese text?
=================================================

Both estimators take plain strings. The training text is synthetic.
"""

from skseq.datasets import make_ner, make_pos
from skseq.spans import tags_to_spans
from skseq.text import SpanExtractor, WordSegmenter

texts = [
    "2023年，王海宁在南京大学工作。",
    "研究生发表了生命科学 报告，高明来自青山县。",
]

words, _ = make_pos(500, language="zh", random_state=0)
segmenter = WordSegmenter(dictionary=["生命科学"]).fit(words)
for row in segmenter.predict(texts):
    print(" / ".join(row))

# %%
# Spans are character offsets into the string, both in training and in the answer.

characters, tags = make_ner(500, language="zh", random_state=0)
extractor = SpanExtractor(threshold=0.5)
extractor.fit(list(map("".join, characters)), list(map(tags_to_spans, tags)))
for text, spans in zip(texts, extractor.predict(texts), strict=True):
    for start, end, label, probability in spans:
        print(f"{start:2}:{end:<2} {label} {probability:.2f} {text[start:end]}")
