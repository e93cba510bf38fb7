"""
CNN or LSTM, and what do the n-grams add?
=========================================

Learning curves of two classifiers, with and without their linear n-gram path. The texts
are synthetic and the networks small; the benchmarks have figures on real text.
"""

import matplotlib.pyplot as plt

from skseq.classifiers import CNNClassifier, LSTMClassifier
from skseq.datasets import make_messages

X, y = make_messages(320, random_state=0)
test = make_messages(1000, random_state=1)
small = {"embedding_dim": 32, "max_epochs": 20, "batch_size": 16, "random_state": 0}
models = {
    "CNN": CNNClassifier(n_filters=32, **small),
    "LSTM": LSTMClassifier(hidden_size=32, **small),
}

sizes = [20, 40, 80, 160, 320]
_, axes = plt.subplots(figsize=(6, 3.5), layout="constrained")
for colour, (name, model) in enumerate(models.items()):
    for weight, style, label in ("auto", "o-", name), (0, "o:", f"{name} alone"):
        model.set_params(linear_weight=weight)
        scores = [model.fit(X[:n], y[:n]).score(*test) for n in sizes]
        axes.plot(sizes, scores, style, color=f"C{colour}", label=label)
axes.set(xlabel="Labelled texts", ylabel="Accuracy (synthetic data)")
axes.legend()
plt.show()
