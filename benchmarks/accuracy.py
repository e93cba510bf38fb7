"""Test scores with default parameters. Usage: accuracy.py [corpus ...]"""

import sys

from corpora import CORPORA
from timing import table

from skseq.metrics import span_precision_recall_f1_support
from skseq.taggers import CRFTagger, HMMTagger, MEMMTagger


def scores(name: str) -> list[str]:
    train, test = CORPORA[name]("train"), CORPORA[name]("test")
    taggers = CRFTagger(), MEMMTagger(), HMMTagger()
    return [
        name,
        *(f"{100 * tagger.fit(*train).score(*test):.2f}" for tagger in taggers),
    ]


def weighted(class_weight: str | None) -> list[str]:
    X, y = CORPORA["WNUT-17"]("test")
    tagger = CRFTagger(class_weight=class_weight).fit(*CORPORA["WNUT-17"]("train"))
    measures = span_precision_recall_f1_support(y, tagger.predict(X))[:3]
    return [str(class_weight), *(f"{100 * measure:.1f}" for measure in measures)]


if __name__ == "__main__":
    table(["Corpus", "CRF", "MEMM", "HMM"], map(scores, sys.argv[1:] or CORPORA))
    table(
        ["WNUT-17 class_weight", "Precision", "Recall", "F1"],
        map(weighted, [None, "balanced"]),
    )
