"""
What does a good score hide?
============================

One test sentence in twelve comes from a chat, where nobody uses capitals. The overall score
hardly shows it. The data is synthetic.
"""

import matplotlib.pyplot as plt

from skseq.datasets import make_ner
from skseq.inspection import SpanConfusionDisplay, highlight
from skseq.metrics import slice_scores
from skseq.taggers import CRFTagger

train = make_ner(200, random_state=0)
X, y = make_ner(1200, random_state=1)
X[:100] = [[word.lower() for word in sentence] for sentence in X[:100]]
source = ["chat"] * 100 + ["news"] * 1100

predicted = CRFTagger().fit(*train).predict(X)
slices = slice_scores(X, y, predicted, train=train, groups={"source": source})
print(slices)

_, axes = plt.subplots(figsize=(6, 4), layout="constrained")
for part in slices:
    name = f"{part.by}: {part.value}"
    axes.plot([part.low, part.high], [name, name], color="C0")
    axes.plot(part.score, name, "o", color="C0")
axes.set(xlabel="Span F1, with 95% intervals")
axes.invert_yaxis()
plt.show()

# %%
# In the chat, spans are missed rather than mistyped.
SpanConfusionDisplay.from_predictions(y[:100], predicted[:100])
plt.show()

# %%
highlight(X[97:103], predicted[97:103])
