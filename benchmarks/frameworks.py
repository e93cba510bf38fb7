"""BiLSTMCRFTagger with its defaults beside Flair and spaCy: one epoch, then tagging."""

import logging
import random
from typing import Any

import torch
from corpora import conll2003
from timing import fastest, table

from skseq.spans import convert_scheme, tags_to_spans
from skseq.taggers import BiLSTMCRFTagger

Sentences = list[list[str]]


def _batches(items: list[Any], size: int = 32) -> list[list[Any]]:
    items = random.Random(0).sample(items, len(items))
    return [items[start : start + size] for start in range(0, len(items), size)]


class Flair:
    """A BiLSTM-CRF on learned word vectors alone: 200 inputs, 100 hidden."""

    def fit(self, X: Sentences, y: Sentences) -> None:
        from flair.data import Corpus, Sentence
        from flair.embeddings import OneHotEmbeddings
        from flair.models import SequenceTagger

        logging.getLogger("flair").setLevel(logging.ERROR)
        sentences = list(map(Sentence, X))
        for sentence, tags in zip(sentences, y, strict=True):
            for start, end, label in tags_to_spans(tags):
                sentence[start:end].add_label("ner", label)
        corpus = Corpus(sentences, sample_missing_splits=False)
        words = OneHotEmbeddings.from_corpus(corpus, min_freq=1, embedding_length=200)
        labels = corpus.make_label_dictionary("ner")
        self.model = SequenceTagger(
            words, labels, "ner", hidden_size=100, reproject_embeddings=False
        )
        optimizer = torch.optim.SGD(self.model.train().parameters(), lr=0.1)
        for batch in _batches(sentences):
            loss, count = self.model.forward_loss(batch)
            optimizer.zero_grad()
            (loss / count).backward()
            optimizer.step()
            for sentence in batch:
                sentence.clear_embeddings()

    def predict(self, X: Sentences) -> None:
        from flair.data import Sentence

        self.model.eval().predict(list(map(Sentence, X)), mini_batch_size=128)


class Spacy:
    """The entity recogniser of a blank pipeline, with its default architecture."""

    def fit(self, X: Sentences, y: Sentences) -> None:
        import spacy
        from spacy.tokens import Doc
        from spacy.training import Example

        self.nlp = spacy.blank("en")
        self.nlp.add_pipe("ner")
        examples = [
            Example(Doc(self.nlp.vocab, words), Doc(self.nlp.vocab, words, ents=tags))
            for words, tags in zip(X, convert_scheme(y, "IOB2"), strict=True)
        ]
        optimizer = self.nlp.initialize(lambda: examples)
        for batch in _batches(examples):
            self.nlp.update(batch, sgd=optimizer, drop=0.1)

    def predict(self, X: Sentences) -> None:
        from spacy.tokens import Doc

        list(self.nlp.pipe((Doc(self.nlp.vocab, words) for words in X), batch_size=256))


if __name__ == "__main__":
    X, y = (part[:5000] for part in conll2003("train"))
    test, _ = conll2003("test")
    models = BiLSTMCRFTagger(max_epochs=1, device="cpu"), Flair(), Spacy()
    for model in models:  # keeps imports and compilation out of the times
        model.fit(X[:50], y[:50])
    rows = []
    for name, sentences, calls in [
        ("Training", X, [lambda m=m: m.fit(X, y) for m in models]),
        ("Tagging", test, [lambda m=m: m.predict(test) for m in models]),
    ]:
        # Not in turns: a peer's idle threads spin for a while, and would slow the next call.
        times = (
            fastest(call, rounds=1 if name == "Training" else 3)[0] for call in calls
        )
        ours, *peers = (sum(map(len, sentences)) / seconds for seconds in times)
        rows.append(
            [name, f"{ours:,.0f}", *(f"{p:,.0f} ({ours / p:.1f}x)" for p in peers)]
        )
    table(["Tokens/s", "skseq", "Flair", "spaCy"], rows)
