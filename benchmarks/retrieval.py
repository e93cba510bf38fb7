"""RetrievalClassifier on Banking77: propagating labels, and an index of a million texts."""

from collections.abc import Iterator

import numpy as np
from texts import banking77, take
from timing import memory, table, timed

from skseq.classifiers import RetrievalClassifier


def propagate(seed: int) -> tuple[float, float]:
    data = banking77("train")
    order = np.random.default_rng(seed).permutation(len(data[0]))
    X, y = take(data, order[1000:])
    indices, labels = RetrievalClassifier().fit(*take(data, order[:1000])).propagate(X)
    return len(indices) / len(X), np.mean(labels == np.array(y)[indices])


def scale() -> Iterator[list[str]]:
    """Each synthetic text joins the halves of two real ones, so most terms are common."""
    (X, y), (queries, _) = banking77("train"), banking77("test")
    words, rng = [text.split() for text in X], np.random.default_rng(0)
    RetrievalClassifier().fit(X[:50], y[:50])
    for size in 10_000, 100_000, 1_000_000:
        pairs = rng.integers(len(X), size=(size, 2)).tolist()
        texts = [
            " ".join(words[a][: len(words[a]) // 2] + words[b][len(words[b]) // 2 :])
            for a, b in pairs
        ]
        seconds, model = timed(
            RetrievalClassifier().fit, texts, [y[b] for _, b in pairs]
        )
        rate = len(queries) / timed(model.predict, queries)[0]
        yield [f"{size:,}", f"{seconds:.1f}", f"{rate:,.0f}", f"{memory():,.0f}"]


if __name__ == "__main__":
    means = np.mean([propagate(seed) for seed in range(3)], axis=0)
    table(["Share labelled", "Precision"], [[f"{mean:.1%}" for mean in means]])
    table(["Texts", "Seconds to fit", "Queries/s", "Peak MB"], scale())
