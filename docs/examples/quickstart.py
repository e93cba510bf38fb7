"""
Train, score and use a tagger
=============================

A CRF learns named entities from a few hundred synthetic sentences, in English and in
Chinese.
"""

from skseq.datasets import make_ner
from skseq.metrics import span_classification_report
from skseq.taggers import CRFTagger

for language, sentence, space in [
    ("en", "Mei Lindqvist works at Norsoft Labs in New Ashford .".split(), " "),
    ("zh", list("李文安在成都见到了上海银行的老师。"), ""),
]:
    X, y = make_ner(600, language=language, random_state=0)
    tagger = CRFTagger().fit(X[:400], y[:400])
    print(f"Synthetic test set ({language}):")
    print(span_classification_report(y[400:], tagger.predict(X[400:])))

    print(f"\n{space.join(sentence)}")
    for start, end, label, probability in tagger.predict_spans([sentence])[0]:
        print(f"  {label}  {probability:.2f}  {space.join(sentence[start:end])}")
    print()
