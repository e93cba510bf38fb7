"""What TopicFeatures adds, as test accuracy: the mean of three seeds."""

from collections.abc import Iterator

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC
from texts import Texts, background, search_snippets, take, thucnews
from timing import table

from skseq.classifiers import CNNClassifier
from skseq.features import TopicFeatures

MODELS = ["SVM", "SVM with topics", "CNN", "CNN, concat", "CNN, attention"]


def scores(
    train: Texts, test: Texts, n_labels: int, corpus: list[str], seed: int
) -> list[float]:
    chosen = take(
        train, np.random.default_rng(seed).permutation(len(train[0]))[:n_labels]
    )
    topics = FrozenEstimator(TopicFeatures(corpus=corpus, random_state=seed).fit())
    options = (
        {} if test[0][0].isascii() else {"analyzer": "char", "ngram_range": (1, 2)}
    )
    words = TfidfVectorizer(sublinear_tf=True, **options)
    models = [
        make_pipeline(words, LinearSVC()),
        make_pipeline(make_union(words, topics), LinearSVC()),
        CNNClassifier(random_state=seed),
        CNNClassifier(random_state=seed, expansion=topics),
        CNNClassifier(random_state=seed, expansion=topics, expansion_mode="attention"),
    ]
    return [100 * model.fit(*chosen).score(*test) for model in models]


def rows() -> Iterator[list[str]]:
    snippets, news = (
        (load("train"), load("test")) for load in (search_snippets, thucnews)
    )
    for name, data, n_labels, source, corpus in [
        ("SearchSnippets", snippets, 1000, "its training texts", snippets[0][0]),
        ("SearchSnippets", snippets, 1000, "WikiText-2 and AG News", background()),
        ("SearchSnippets", snippets, 10_060, "its training texts", snippets[0][0]),
        ("THUCNews", news, 1000, "its training texts", news[0][0]),
    ]:
        means = np.mean(
            [scores(*data, n_labels, corpus, seed) for seed in range(3)], axis=0
        )
        yield [name, f"{n_labels:,}", source, *(f"{mean:.1f}" for mean in means)]


if __name__ == "__main__":
    table(["Corpus", "Labels", "Topics from", *MODELS], rows())
