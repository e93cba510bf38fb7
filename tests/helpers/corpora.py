"""Synthetic data that tests in several folders use."""

import numpy as np

from skseq._utils import offsets_of
from skseq.datasets import make_ner, make_pos
from skseq.spans import tags_to_spans

WORDS = make_pos(300, language="zh", random_state=0)[0]


def raw(n, language="en", seed=0):
    """Synthetic strings, and their spans by character."""
    X, y, gap = [], [], "  " * (language == "en")
    for tokens, tags in zip(
        *make_ner(n, language=language, random_state=seed), strict=True
    ):
        starts = offsets_of([len(token + gap) for token in tokens]).tolist()
        X.append(gap.join(tokens))
        y.append(
            [
                (starts[a], starts[b] - len(gap), span_type)
                for a, b, span_type in tags_to_spans(tags)
            ]
        )
    return X, y


DRINKS = [["we", "drank", "Früh", "."]] * 2, [["O", "O", "B-DRINK", "O"]] * 2


def stories(n, seed):
    """Only a name's first sentence says what it is."""
    rng = np.random.default_rng(seed)
    names = ["".join(rng.choice(list("abcdefg"), 6)).title() for _ in range(n)]
    kinds = [("mister", "B-PER"), ("town", "B-LOC")] * (n // 2)
    X = [
        [k[0], name, "\n", "we", "all", "like", name]
        for name, k in zip(names, kinds, strict=True)
    ]
    return X, [["O", tag, "O", "O", "O", "O", tag] for _, tag in kinds]
