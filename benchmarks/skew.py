"""Macro F1 on Banking77 with a random half of its classes cut to five texts, over three seeds."""

from typing import Any

import numpy as np
from imblearn.over_sampling import SMOTE, RandomOverSampler
from imblearn.pipeline import make_pipeline
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from text_peers import svm
from texts import Texts, banking77, take
from timing import table

from skseq.classifiers import CNNClassifier
from skseq.features import TextColumn, TextEmbedder


def skewed(seed: int) -> Texts:
    data, rng = banking77("train"), np.random.default_rng(seed)
    classes, labels = np.unique(data[1], return_inverse=True)
    rare = rng.permutation(len(classes)) < len(classes) // 2
    rows = [rng.permutation(np.flatnonzero(labels == c)) for c in range(len(classes))]
    return take(
        data,
        np.concatenate(
            [r[:5] if cut else r for r, cut in zip(rows, rare, strict=True)]
        ),
    )


def models(seed: int) -> dict[str, Any]:
    cnn = CNNClassifier(random_state=seed)
    return {
        "CNN": cnn,
        "CNN, class weights": CNNClassifier(random_state=seed, class_weight="balanced"),
        "CNN, oversampled": make_pipeline(
            TextColumn(), RandomOverSampler(random_state=seed), cnn
        ),
        "CNN's vectors, SMOTE": make_pipeline(
            TextEmbedder(cnn),
            SMOTE(k_neighbors=4, random_state=seed),
            LogisticRegression(C=0.01, max_iter=500),
        ),
        "SVM": svm(),
        "SVM, class weights": svm(class_weight="balanced"),
    }


if __name__ == "__main__":
    X, y = banking77("test")
    scores = [
        [
            f1_score(y, m.fit(*skewed(seed)).predict(X), average="macro")
            for m in models(seed).values()
        ]
        for seed in range(3)
    ]
    means = (f"{100 * mean:.1f}" for mean in np.mean(scores, axis=0))
    table(["Model", "Macro F1"], zip(models(0), means, strict=True))
