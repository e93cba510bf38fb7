"""
What is label bias?
===================

In these synthetic spans, only the last token tells the type. A classic MEMM has to choose
the type at the first token, and nothing later can change that. A CRF weighs the whole
sentence, and so, nearly, does a MEMM that reads in both directions.
"""

import matplotlib.pyplot as plt

from skseq.taggers import CRFTagger, MEMMTagger

X = [["the", "old", "north", "bank"]] * 12 + [["the", "old", "north", "river"]] * 8
y = [["B-ORG", "I-ORG", "I-ORG", "I-ORG"]] * 12 + [
    ["B-LOC", "I-LOC", "I-LOC", "I-LOC"]
] * 8
candidates = {
    "MEMM, forward": MEMMTagger(direction="forward"),
    "MEMM, both directions": MEMMTagger(),
    "CRF": CRFTagger(),
}

chances = []
for tagger in candidates.values():
    tagger.set_params(templates=["word[0]"]).fit(X, y)
    chances.append(
        next(p for tags, p in tagger.predict_nbest(X[-1:], 200)[0] if tags == y[-1])
    )

_, axes = plt.subplots(figsize=(6, 2.5), layout="constrained")
axes.barh(list(candidates), chances)
axes.set(xlabel='Probability that "the old north river" is a place', xlim=(0, 1))
plt.show()
