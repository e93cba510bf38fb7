"""Fitting and tagging with 4,000 labels, and n-best lists as n grows.

Usage: many_labels.py [tagger ...]. Each fit has a process of its own, for its peak memory.
"""

import sys
from typing import Any

import numpy as np
from timing import fastest, in_new_process, memory, table, timed

from skseq import taggers
from skseq.datasets import make_ner

N_LABELS, N_SENTENCES, N_SPANS = 4000, 300, 14


def corpus(scheme: str | None, seed: int) -> tuple[list[Any], list[Any]]:
    """Spans whose words hint at their type. Every type occurs."""
    rng = np.random.default_rng(seed)
    n_types = N_LABELS // 2 if scheme else N_LABELS
    types = rng.permutation(N_SENTENCES * N_SPANS) % n_types
    outside = "O" if scheme else "other"
    X, y = [], []
    for row in types.reshape(N_SENTENCES, -1):
        pairs = []
        for name in row:
            n_tokens = 1 if not scheme else rng.choice([1, 2, 2, 3])
            tags = [f"B-{name}", f"I-{name}", f"I-{name}"] if scheme else [f"L{name}"]
            pairs += [(f"w{name}x{i}", tags[i]) for i in range(n_tokens)]
            pairs += [(f"o{rng.integers(50)}", outside)] * (rng.random() < 0.3)
        X.append([word for word, _ in pairs])
        y.append([tag for _, tag in pairs])
    return X, y


def measure(name: str, scheme: str | None) -> list[str]:
    cls, (X, y), test = getattr(taggers, name), corpus(scheme, 0), corpus(scheme, 1)
    cls().fit(X[:40], y[:40]).predict(X[:2])  # compiles, or loads, the kernels
    fitting, model = timed(cls().fit, X, y)
    tagging, score = timed(model.score, *test)
    return [
        name,
        f"{scheme} ({len(model.states_)})",
        f"{fitting:.1f} ({model.n_iter_})",
        f"{tagging:.2f}",
        f"{100 * score:.1f}",
        f"{memory():.0f}",
    ]


def nbest() -> list[str]:
    tagger = taggers.CRFTagger().fit(*make_ner(200, random_state=0))
    X = [[word for row in make_ner(3, random_state=1)[0] for word in row]]
    sizes = 1000, 10_000, 100_000
    times = fastest(*(lambda n=n: tagger.predict_nbest(X, n) for n in sizes), rounds=2)
    return [f"{seconds:.4f}" for seconds in times]


if __name__ == "__main__":
    names = sys.argv[1:] or ["HMMTagger", "CRFTagger", "MEMMTagger"]
    table(
        [
            "Tagger",
            "Scheme (states)",
            "Fit, s (iterations)",
            "Tagging, s",
            "Score",
            "Peak MB",
        ],
        (in_new_process(measure, name, s) for name in names for s in ("IOB2", None)),
    )
    table(["Seconds for the 1,000 best", "10,000", "100,000"], [nbest()])
