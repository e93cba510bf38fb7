"""CNNClassifier beside plain torch, the SVM pipeline and fastText, from strings."""

from collections.abc import Iterator
from functools import partial

from sklearn.metrics import accuracy_score
from text_peers import BATCH, FastText, PlainKimCNN, svm
from texts import TEXTS, sst2
from timing import fastest, table, timed

from skseq.classifiers import CNNClassifier

#: With more, some texts would sit out the first ones, to calibrate.
EPOCHS = 1


def same_sizes() -> Iterator[list[str]]:
    (X, y), (test, _) = sst2("train"), sst2("test")
    ours = CNNClassifier(
        embedding_dim=300, affix_dim=0, kernel_sizes=(3, 4, 5), n_filters=100, linear_weight=0,
        batch_size=BATCH, max_epochs=EPOCHS, device="cpu",
    )  # fmt: skip
    peer = PlainKimCNN(X, y)
    jobs = {
        "Training": (
            EPOCHS * len(X),
            5,
            lambda: peer.fit(X, y, EPOCHS),
            lambda: ours.fit(X, y),
        ),
        "Prediction": (
            len(test),
            5,
            lambda: peer.predict(test),
            lambda: ours.predict(test),
        ),
    }
    for name, (count, rounds, *calls) in jobs.items():
        slow, fast = (count / seconds for seconds in fastest(*calls, rounds=rounds))
        yield [name, f"{slow:,.0f}", f"{fast:,.0f}", f"{fast / slow:.1f}x"]


def defaults(corpus: str) -> list[str]:
    train, (X, y) = TEXTS[corpus]("train"), TEXTS[corpus]("test")
    models = CNNClassifier(device="cpu", random_state=0), svm(), FastText()
    fits = [timed(model.fit, *train)[0] for model in models]
    ours, *peers = fastest(*(partial(model.predict, X) for model in models))
    alone = fastest(
        *(lambda m=m: [m.predict([text]) for text in X[:200]] for m in models[:2]),
        rounds=2,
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
    table(["Texts/s", "Plain torch", "skseq", "Speed"], same_sizes())
    header = [
        "Corpus",
        "Seconds to fit",
        "Texts/s",
        "Against the SVM",
        "Against fastText",
    ]
    table(
        [*header, "Against the SVM, one text a call", "fastText's accuracy"],
        map(defaults, TEXTS),
    )
