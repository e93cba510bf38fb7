"""
Which of my labels are wrong?
=============================

Thirty of a thousand synthetic messages get another label. Reading from the top of the list
finds most of them in the first thirty.
"""

import matplotlib.pyplot as plt
import numpy as np

from skseq.classifiers import CNNClassifier
from skseq.datasets import make_messages
from skseq.inspection import find_label_errors

X, y = make_messages(1000, random_state=0)
for row in range(30):
    y[row] = "billing" if y[row] != "billing" else "repair"

model = CNNClassifier(embedding_dim=32, n_filters=32, max_epochs=8, random_state=0)
errors = find_label_errors(model, X, y)
for error in errors[:5]:
    print(f"{X[error.row]:<55} {error.given} -> {error.suggested}")

found = np.cumsum([0, *(error.row < 30 for error in errors)])
_, axes = plt.subplots(figsize=(6, 3.5), layout="constrained")
axes.plot(found, label="find_label_errors")
axes.plot(0.03 * np.arange(len(found)), label="at random")
axes.set(xlabel="Labels checked", ylabel="Wrong ones found, of 30")
axes.legend()
plt.show()
