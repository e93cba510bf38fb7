"""
What do spelling, columns and vectors add?
==========================================

A small BiLSTM-CRF learns from 60 synthetic sentences, so most names in the test set are
new to it. Each bar gives it one more source of evidence than the word alone.
"""

import matplotlib.pyplot as plt
from gensim.models import Word2Vec

from skseq.datasets import make_ner, make_pos
from skseq.features import Gazetteer
from skseq.spans import tags_to_spans
from skseq.taggers import BiLSTMCRFTagger

# With one seed, the two functions draw the same sentences.
X, y = make_ner(460, random_state=0)
with_pos = [
    [{"word": word, "pos": tag} for word, tag in zip(words, tags, strict=True)]
    for words, tags in zip(*make_pos(460, random_state=0), strict=True)
]

# Other text supplies a dictionary of places, and word vectors.
text, tags = make_ner(5000, random_state=1)
places = {
    " ".join(words[start:end])
    for words, row in zip(text, tags, strict=True)
    for start, end, label in tags_to_spans(row)
    if label == "LOC"
}
vectors = Word2Vec(
    text, vector_size=24, window=2, min_count=1, sg=1, workers=1, epochs=15
).wv

trials = {
    "words alone": (X, {}),
    "spelling": (X, {"char_encoder": "cnn"}),
    "parts of speech": (with_pos, {}),
    "a gazetteer": (Gazetteer({"place": places}).fit_transform(X), {}),
    "word vectors": (X, {"embeddings": vectors}),
}
scores = []
for sentences, options in trials.values():
    tagger = BiLSTMCRFTagger(
        linear_weight=0, hidden_size=32, char_encoder=None, batch_size=8, max_epochs=30
    )
    tagger.set_params(random_state=0, **options).fit(sentences[:60], y[:60])
    scores.append(tagger.score(sentences[60:], y[60:]))

_, axes = plt.subplots(figsize=(6, 3), layout="constrained")
axes.bar_label(axes.barh(list(trials), scores), fmt="%.2f")
axes.set(xlabel="Span F1 (synthetic data, one seed)", xlim=(0, 1.05))
axes.invert_yaxis()
plt.show()
