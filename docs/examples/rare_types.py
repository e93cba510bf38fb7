"""
How do I find more of a rare type?
==================================

Only three training sentences name an organisation. A class weight trades precision for
recall on that type.
"""

import matplotlib.pyplot as plt

from skseq.datasets import make_ner
from skseq.metrics import span_classification_report
from skseq.taggers import CRFTagger

X, y = make_ner(300, random_state=0)
dropped = [s for s, tags in enumerate(y) if "B-ORG" in tags][3:]
X, y = ([row for s, row in enumerate(part) if s not in dropped] for part in (X, y))
X_test, y_test = make_ner(500, random_state=1)

weights = [1, 3, 10, 30, 100, 300, 1000]
reports = []
for weight in weights:
    predicted = CRFTagger(class_weight={"ORG": weight}).fit(X, y).predict(X_test)
    reports.append(
        span_classification_report(y_test, predicted, output_dict=True)["ORG"]
    )

_, axes = plt.subplots(figsize=(6, 3.5), layout="constrained")
for measure in "precision", "recall", "f1-score":
    axes.semilogx(weights, [report[measure] for report in reports], "o-", label=measure)
axes.set(xlabel="Weight of ORG", ylabel="ORG spans (synthetic data)")
axes.legend()
plt.show()
