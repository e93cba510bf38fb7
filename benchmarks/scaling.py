"""CRFTagger.fit on ten times CoNLL-2003, and on one thread against two."""

import re
from typing import Any

from corpora import conll2003
from timing import fastest, in_new_process, memory, table, timed

from skseq.taggers import CRFTagger


def copies(n: int) -> tuple[list[Any], list[Any]]:
    """The training set n times. Each copy rotates the alphabet, so its words are new."""
    X, y = conll2003("train")
    more = []
    for shift in range(n):

        def rotate(letter: re.Match[str], shift: int = shift) -> str:
            start = ord("a" if letter[0].islower() else "A")
            return chr(start + (ord(letter[0]) - start + shift) % 26)

        words = {word for sentence in X for word in sentence}
        rotated = {word: re.sub("[A-Za-z]", rotate, word) for word in words}
        more += [[rotated[word] for word in sentence] for sentence in X]
    return more, y * n


def fit(n: int) -> tuple[float, int, float, float]:
    X, y = copies(n)
    CRFTagger().fit(X[:500], y[:500])
    before = memory("VmRSS")
    seconds, model = timed(CRFTagger().fit, X, y)
    return seconds, model.n_iter_, memory(), memory() - before


if __name__ == "__main__":
    fit(1)
    small, large = in_new_process(fit, 1), in_new_process(fit, 10)
    names = ["Seconds", "Iterations", "Peak MB", "MB added by fit"]
    rows = zip(names, small, large, strict=True)
    table(
        ["", "Once", "Ten times", "Ratio"],
        ([name, f"{a:.4g}", f"{b:.4g}", f"{b / a:.1f}"] for name, a, b in rows),
    )
    train = conll2003("train")
    one, two = fastest(
        *(lambda n=n: CRFTagger(n_threads=n).fit(*train) for n in (1, 2))
    )
    table(
        ["One thread", "Two", "Speed"],
        [[f"{one:.2f} s", f"{two:.2f} s", f"{one / two:.2f}x"]],
    )
