"""The other libraries, set up as their users would."""

import re
from functools import cache
from itertools import accumulate, chain, pairwise, repeat
from typing import Any

import numpy as np

#: The usual settings for sklearn-crfsuite.
CRFSUITE = {"c2": 0.1, "max_iterations": 100, "all_possible_transitions": True}


@cache
def _shape(word: str) -> str:
    marks = (
        "X" if c.isupper() else "x" if c.islower() else "d" if c.isdigit() else c
        for c in word
    )
    return re.sub(r"(.)\1+", r"\1", "".join(marks))


def _padded(values: list[str]) -> list[str]:
    return ["<s>", "<s>", *values, "</s>", "</s>"]


def words_of(sentence: list[Any]) -> list[str]:
    """The texts of string or mapping tokens."""
    return [token if isinstance(token, str) else token["word"] for token in sentence]


def crfsuite_features(sentence: list[Any]) -> list[dict[str, Any]]:
    """The word, its affixes, a window of five, and parts of speech if there are any."""
    words = words_of(sentence)
    lower = _padded([word.lower() for word in words])
    shape = _padded([_shape(word) for word in words])
    features = [
        {
            "w": w, "p1": w[:1], "p2": w[:2], "p3": w[:3], "p4": w[:4],
            "s1": w[-1:], "s2": w[-2:], "s3": w[-3:], "s4": w[-4:],
            "l-2": lower[i - 2], "l-1": lower[i - 1], "l0": lower[i],
            "l+1": lower[i + 1], "l+2": lower[i + 2],
            "h-2": shape[i - 2], "h-1": shape[i - 1], "h0": shape[i],
            "h+1": shape[i + 1], "h+2": shape[i + 2],
            "s3-1": lower[i - 1][-3:], "s3+1": lower[i + 1][-3:],
            "l-1|l0": f"{lower[i - 1]}|{lower[i]}", "l0|l+1": f"{lower[i]}|{lower[i + 1]}",
            "hhh": f"{shape[i - 1]}|{shape[i]}|{shape[i + 1]}",
        }
        for i, w in enumerate(words, 2)
    ]  # fmt: skip
    if sentence and not isinstance(sentence[0], str):
        pos = _padded([token["pos"] for token in sentence])
        for i, token in enumerate(features, 2):
            token |= {
                "t-2": pos[i - 2], "t-1": pos[i - 1], "t0": pos[i],
                "t+1": pos[i + 1], "t+2": pos[i + 2],
                "t-1|t0": f"{pos[i - 1]}|{pos[i]}", "t0|t+1": f"{pos[i]}|{pos[i + 1]}",
            }  # fmt: skip
    return features


def featurize(X: list[Any]) -> list[Any]:
    """`crfsuite_features` of each sentence."""
    return [crfsuite_features(sentence) for sentence in X]


class HmmlearnTagger:
    """A CategoricalHMM set from smoothed counts."""

    def __init__(self, X: list[list[str]], y: list[list[str]]) -> None:
        from hmmlearn.hmm import CategoricalHMM

        self.ids = {word: i for i, word in enumerate(dict.fromkeys(chain(*X)), 1)}
        self.labels, states = np.unique(list(chain(*y)), return_inverse=True)
        words, lengths = self.encode(X)
        starts = np.cumsum([0, *lengths[:-1]])
        follows = np.setdiff1d(np.arange(len(states)), starts)

        def rows(index: tuple[Any, ...], *shape: int) -> Any:
            counts = np.full(shape, 0.1)
            np.add.at(counts, index, 1)
            return counts / counts.sum(axis=-1, keepdims=True)

        n = len(self.labels)
        self.model = CategoricalHMM(n, n_features=len(self.ids) + 1, init_params="")
        self.model.startprob_ = rows((states[starts],), n)
        self.model.transmat_ = rows((states[follows - 1], states[follows]), n, n)
        self.model.emissionprob_ = rows((states, words[:, 0]), n, len(self.ids) + 1)

    def encode(self, X: list[list[str]]) -> tuple[Any, list[int]]:
        """The arguments of the batched call."""
        words = np.fromiter(map(self.ids.get, chain(*X), repeat(0)), int)
        return words[:, None], list(map(len, X))

    def predict(self, X: list[list[str]]) -> list[list[str]]:
        """One batched call, from tokens to labels."""
        words, lengths = self.encode(X)
        labels = self.labels.astype(object)[self.model.predict(words, lengths)].tolist()
        return [labels[a:b] for a, b in pairwise(accumulate(lengths, initial=0))]
