"""
How sure is the tagger?
=======================

Marginals, the best few labellings, and a correction that changes its neighbours.
"""

import matplotlib.pyplot as plt

from skseq.datasets import make_ner
from skseq.taggers import CRFTagger

tagger = CRFTagger().fit(*make_ner(60, random_state=0))
sentence = ["Tom", "praised", "Marton", "Quay", "in", "May", "."]

_, axes = plt.subplots(figsize=(6, 3.5), layout="constrained")
image = axes.imshow(tagger.predict_proba([sentence])[0].T, cmap="Blues", aspect="auto")
axes.set_xticks(range(len(sentence)), sentence)
axes.set_yticks(range(len(tagger.classes_)), tagger.classes_)
plt.colorbar(image, label="Probability")
plt.show()

# %%
for labels, probability in tagger.predict_nbest([sentence], 3)[0]:
    print(f"{probability:.2f}", *labels)

# %%
# Fix one token, and the rest of its span follows.
constraints = [None, None, None, "I-ORG", None, None, None]
print(*tagger.predict([sentence], [constraints])[0])
