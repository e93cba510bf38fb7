"""
Class weights or a sampler?
===========================

Two of four classes are rare in training, and all are equally common in the test. The
messages are synthetic and in Chinese.
"""

import matplotlib.pyplot as plt
from imblearn.over_sampling import SMOTE, RandomOverSampler
from imblearn.pipeline import make_pipeline
from imblearn.under_sampling import RandomUnderSampler
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.svm import LinearSVC

from skseq.classifiers import CNNClassifier
from skseq.datasets import make_messages
from skseq.features import TextColumn, TextEmbedder

X, y = make_messages(600, language="zh", weights=[40, 40, 1, 1], random_state=0)
X_test, y_test = make_messages(1000, language="zh", random_state=1)

cnn = CNNClassifier(embedding_dim=32, n_filters=32, max_epochs=15, random_state=0)
tfidf = TfidfVectorizer(analyzer="char", ngram_range=(1, 2))
balanced, seeded = {"class_weight": "balanced"}, {"random_state": 0}
models = {
    "CNN": cnn,
    "CNN, class weights": clone(cnn).set_params(**balanced),
    "CNN, oversampled": make_pipeline(TextColumn(), RandomOverSampler(**seeded), cnn),
    "CNN, undersampled": make_pipeline(TextColumn(), RandomUnderSampler(**seeded), cnn),
    "CNN's vectors, SMOTE": make_pipeline(
        TextEmbedder(cnn), SMOTE(k_neighbors=2, **seeded), LogisticRegression()
    ),
    "SVM, class weights": make_pipeline(tfidf, LinearSVC(**balanced)),
    "Forest, class weights": make_pipeline(
        tfidf, RandomForestClassifier(**balanced, **seeded)
    ),
}
scores = [
    f1_score(y_test, model.fit(X, y).predict(X_test), average="macro")
    for model in models.values()
]

_, axes = plt.subplots(figsize=(6, 3.5), layout="constrained")
axes.bar_label(axes.barh(list(models), scores), fmt="%.2f", padding=2)
axes.set(xlabel="Macro F1 (synthetic data)", xlim=(0, 1))
axes.invert_yaxis()
plt.show()
