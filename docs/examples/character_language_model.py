"""
What does a character model learn?
==================================

An LSTM and n-grams of several lengths read synthetic sentences, one character at a time.
"""

import matplotlib.pyplot as plt

from skseq.datasets import make_ner
from skseq.generation import LanguageModel

texts = [" ".join(words) for words in make_ner(2300, random_state=0)[0]]
train, test = texts[:2000], texts[2000:]

lstm = LanguageModel(hidden_size=128, max_epochs=8, random_state=0).fit(train)
for temperature in 0.3, 1.0, 1.5:
    print(f"{temperature}: {lstm.sample('Ada', temperature, random_state=0)}")

orders = range(1, 10)
ngrams = [LanguageModel(encoder="ngram", order=n).fit(train) for n in orders]
_, axes = plt.subplots(figsize=(6, 3.5), layout="constrained")
axes.plot(orders, [-model.score(test) for model in ngrams], "o-", label="n-gram")
axes.axhline(-lstm.score(test), color="C1", label="LSTM")
axes.set(xlabel="n", ylabel="Nats a character (synthetic data)")
axes.legend()
plt.show()
