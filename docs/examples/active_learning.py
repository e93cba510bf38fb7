"""
How many labels does active learning save?
==========================================

A CRF chooses its own training sentences, ten at a time. The cost is counted in tokens, and
the data is synthetic.
"""

import matplotlib.pyplot as plt
import numpy as np

from skseq.active import query
from skseq.datasets import make_ner
from skseq.taggers import CRFTagger

X, y = make_ner(3000, random_state=0)
test = make_ner(1000, random_state=1)
choosers = {
    "query": lambda tagger, pool: query(tagger, pool, 10, random_state=0),
    "random": lambda tagger, pool: np.arange(10),  # the pool is in random order
}

_, axes = plt.subplots(figsize=(6, 3.5), layout="constrained")
for name, choose in choosers.items():
    tagger, known, curve = CRFTagger(), [], []
    for _ in range(20):
        pool = np.setdiff1d(range(len(X)), known)
        known += pool[choose(tagger, [X[s] for s in pool])].tolist()
        tagger.fit([X[s] for s in known], [y[s] for s in known])
        curve.append((sum(len(X[s]) for s in known), tagger.score(*test)))
    axes.plot(*zip(*curve, strict=True), "o-", markersize=3, label=name)
axes.set(xlabel="Labelled tokens", ylabel="Span F1 (synthetic data)", ylim=(0.7, 1))
axes.legend()
plt.show()
