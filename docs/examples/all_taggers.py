"""
What does accuracy cost in time?
================================

Six taggers in one search. The corpus is synthetic and the networks are small, so this
shows the method; the benchmarks have figures on real text.
"""

import matplotlib.pyplot as plt
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline

from skseq import taggers
from skseq.datasets import make_ner

X, y = make_ner(200, random_state=0)
small = {"hidden_size": 32, "max_epochs": 15, "batch_size": 8, "random_state": 0}
candidates = [
    taggers.HMMTagger(),
    taggers.MEMMTagger(),
    taggers.CRFTagger(),
    taggers.BiLSTMCRFTagger(**small),
    taggers.CNNTagger(**small),
    taggers.AttentionTagger(**small),
    # With a download: taggers.BertCRFTagger(model_name="distilbert/distilbert-base-cased")
]
for tagger in candidates:  # keeps imports and compilation out of the times
    tagger.fit(X[:2], y[:2])

pipeline = Pipeline([("tagger", candidates[0])])
results = (
    GridSearchCV(pipeline, {"tagger": candidates}, cv=2, refit=False)
    .fit(X, y)
    .cv_results_
)

_, axes = plt.subplots(figsize=(6, 3.5), layout="constrained")
for i, tagger in enumerate(candidates):
    point = results["mean_fit_time"][i], results["mean_test_score"][i]
    axes.semilogx(*point, "o", label=type(tagger).__name__)
axes.set(xlabel="Seconds to fit", ylabel="Span F1 (synthetic data)")
axes.legend()
plt.show()
