"""
Can unlabelled text stand in for labels?
========================================

A few labelled messages miss most of the words that matter. Topics from unlabelled messages
tie those words to the ones that were seen. The texts are synthetic.
"""

import matplotlib.pyplot as plt
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC

from skseq.classifiers import CNNClassifier
from skseq.datasets import make_messages
from skseq.features import TopicFeatures

unlabelled, _ = make_messages(4000, random_state=2)
topics = TopicFeatures(32, unlabelled, topics_per_model=4, random_state=0).fit()
print(*topics.get_feature_names_out()[:4], sep="\n")

# %%
# Frozen, the topics are not learned again at each fit.

frozen = FrozenEstimator(topics)
small = {"embedding_dim": 32, "n_filters": 32, "random_state": 0}
models = {
    "SVM": make_pipeline(TfidfVectorizer(), LinearSVC()),
    "SVM with topics": make_pipeline(
        make_union(TfidfVectorizer(), frozen), LinearSVC()
    ),
    "CNN": CNNClassifier(**small),
    "CNN with topics": CNNClassifier(expansion=frozen, **small),
}
X, y = make_messages(160, random_state=0)
test = make_messages(1000, random_state=1)

sizes = [20, 40, 80, 160]
_, axes = plt.subplots(figsize=(6, 3.5), layout="constrained")
for name, model in models.items():
    scores = [model.fit(X[:n], y[:n]).score(*test) for n in sizes]
    axes.plot(sizes, scores, "o-" if "topics" in name else "o:", label=name)
axes.set(xlabel="Labelled texts", ylabel="Accuracy (synthetic data)")
axes.legend()
plt.show()
