"""What users would otherwise classify texts with."""

import random
import tempfile
from itertools import chain
from pathlib import Path
from typing import Any

import torch
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC
from torch import Tensor, nn

BATCH = 50


def svm(*others: Any, **options: Any) -> Any:
    """A linear SVM on TF-IDF of word 1-2-grams and character 1-4-grams, and on `others`."""
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    characters = TfidfVectorizer(
        analyzer="char_wb", ngram_range=(1, 4), sublinear_tf=True
    )
    return make_pipeline(make_union(words, characters, *others), LinearSVC(**options))


class FastText:
    """fastText with bigrams and 25 epochs. Text without spaces is split by character."""

    def _line(self, text: str) -> str:
        return " ".join(text.lower().split() if self.spaced else text)

    def fit(self, X: list[str], y: list[str]) -> Any:
        import fasttext

        self.spaced = sum(text.isascii() for text in X) > len(X) / 2
        rows = random.Random(0).sample(list(zip(X, y, strict=True)), len(X))
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "train.txt"
            path.write_text(
                "".join(f"__label__{c} {self._line(t)}\n" for t, c in rows), "utf-8"
            )
            self.model = fasttext.train_supervised(
                str(path), wordNgrams=2, epoch=25, thread=2, verbose=0
            )
        return self

    def predict(self, X: list[str]) -> list[str]:
        labels, _ = self.model.predict(list(map(self._line, X)))
        return [row[0].removeprefix("__label__") for row in labels]


class PlainKimCNN(nn.Module):
    """300-wide embeddings; widths 3, 4 and 5 with 100 filters each; padded batches."""

    def __init__(self, X: list[str], y: list[str]) -> None:
        super().__init__()
        words = dict.fromkeys(chain(*map(str.split, X)))
        self.ids, self.labels = (
            {word: i for i, word in enumerate(words, 1)},
            sorted(set(y)),
        )
        self.words = nn.Embedding(len(words) + 1, 300, padding_idx=0)
        self.convolutions = nn.ModuleList(
            nn.Conv1d(300, 100, width) for width in (3, 4, 5)
        )
        self.head = nn.Sequential(
            nn.ReLU(), nn.Dropout(0.5), nn.Linear(300, len(self.labels))
        )

    def forward(self, X: list[str]) -> Tensor:
        rows = [[self.ids.get(word, 0) for word in text.split()] for text in X]
        length = max(5, *map(len, rows))
        x = self.words(torch.tensor([row + [0] * (length - len(row)) for row in rows]))
        pooled = [
            convolution(x.transpose(1, 2)).amax(dim=2)
            for convolution in self.convolutions
        ]
        return self.head(torch.cat(pooled, dim=1))

    def fit(self, X: list[str], y: list[str], n_epochs: int) -> Any:
        """Shuffled batches, with Adam."""
        optimizer = torch.optim.Adam(self.train().parameters(), fused=True)
        for epoch in range(n_epochs):
            order = random.Random(epoch).sample(range(len(X)), len(X))
            for start in range(0, len(X), BATCH):
                batch = order[start : start + BATCH]
                labels = torch.tensor([self.labels.index(y[i]) for i in batch])
                loss = nn.functional.cross_entropy(self([X[i] for i in batch]), labels)
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
        return self.eval()

    @torch.inference_mode()
    def predict(self, X: list[str]) -> list[str]:
        """In batches, in order."""
        best = (
            self(X[s : s + BATCH]).argmax(dim=1).tolist()
            for s in range(0, len(X), BATCH)
        )
        return [self.labels[i] for i in chain.from_iterable(best)]
