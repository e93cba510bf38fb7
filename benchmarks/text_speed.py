"""CNNClassifier beside the SVM pipeline and fastText, from strings.

Arguments name the corpora; by default all.
"""

import sys
from functools import partial

from sklearn.metrics import accuracy_score
from text_peers import FastText, svm
from texts import TEXTS, UNTUNED
from timing import fastest, table, timed

from skseq.classifiers import CNNClassifier

CORPORA = TEXTS | UNTUNED


def defaults(corpus: str) -> list[str]:
    train, (X, y) = CORPORA[corpus]("train"), CORPORA[corpus]("test")
    models = CNNClassifier(device="cpu", random_state=0), svm(), FastText()
    fits = [timed(model.fit, *train)[0] for model in models]
    ours, *peers = fastest(*(partial(model.predict, X) for model in models))
    alone = fastest(
        *(lambda m=m: [m.predict([text]) for text in X[:200]] for m in models[:2]),
        rounds=3,
    )
    return [
        corpus,
        " / ".join(f"{seconds:.1f}" for seconds in fits),
        f"{len(X) / ours:,.0f}",
        *(f"{seconds / ours:.1f}x" for seconds in peers),
        f"{alone[1] / alone[0]:.1f}x",
        f"{100 * accuracy_score(y, models[2].predict(X)):.1f}",
    ]


if __name__ == "__main__":
    header = [
        "Corpus",
        "Seconds to fit",
        "Texts/s",
        "Against the SVM",
        "Against fastText",
    ]
    table(
        [*header, "Against the SVM, one text a call", "fastText's accuracy"],
        map(defaults, sys.argv[1:] or CORPORA),
    )
