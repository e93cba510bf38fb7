"""
Which tagger is best for my data?
=================================

Read a CoNLL file, compare three taggers in one search, and save the winner.
"""

import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline

import skseq
from skseq.datasets import make_ner
from skseq.io import read_conll, write_conll
from skseq.taggers import CRFTagger, HMMTagger, MEMMTagger

# %%
# A synthetic file stands in for yours.
folder = Path(tempfile.mkdtemp())
write_conll(folder / "train.txt", *make_ner(200, random_state=0))
X, y = read_conll(folder / "train.txt")

taggers = [HMMTagger(), MEMMTagger(), CRFTagger()]
search = GridSearchCV(Pipeline([("tagger", CRFTagger())]), {"tagger": taggers}).fit(
    X, y
)

results = search.cv_results_
_, axes = plt.subplots(figsize=(6, 2.5), layout="constrained")
names = [type(tagger).__name__ for tagger in taggers]
axes.errorbar(
    results["mean_test_score"], names, xerr=results["std_test_score"], fmt="o"
)
axes.set(xlabel="Span F1 over five folds (synthetic data)", ylim=(-0.5, 2.5))
plt.show()

# %%
# The saved file holds the whole pipeline.
skseq.save(search.best_estimator_, folder / "tagger.skseq")
model = skseq.load(folder / "tagger.skseq")
print(skseq.predict_spans(model, [["Ada", "lives", "in", "Paris", "."]])[0])
