"""What users would otherwise classify texts with."""

import random
import tempfile
from pathlib import Path
from typing import Any

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC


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
