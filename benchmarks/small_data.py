"""What the tools for small, skewed data gain: test scores, as the mean of five seeds."""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from corpora import conll2003, resume
from imblearn.over_sampling import RandomOverSampler
from imblearn.pipeline import make_pipeline
from joblib import Parallel, delayed
from sklearn.base import clone
from sklearn.metrics import f1_score
from texts import banking77, sms_spam, take, trec
from timing import table, timed

from skseq.active import query
from skseq.classifiers import CNNClassifier
from skseq.inspection import find_label_errors
from skseq.sampling import (
    Augmenter,
    DifficultySampler,
    RedundancySampler,
    SequenceSampler,
)
from skseq.taggers import BiLSTMCRFTagger, CRFTagger

Data = tuple[list[Any], list[Any]]
Scores = dict[str, float]


def macro_f1(model: Any, X: list[str], y: list[str]) -> float:
    """Over the classes that the test set has."""
    return 100 * f1_score(y, model.predict(X), labels=sorted(set(y)), average="macro")


def within(rows: np.ndarray, costs: np.ndarray, budget: float) -> np.ndarray:
    return rows[costs[rows].cumsum() <= budget]


def learn_actively(
    model: Any,
    train: Data,
    costs: np.ndarray,
    budgets: np.ndarray,
    seed: int,
    **options: Any,
) -> Any:
    """Each round spends up to its budget, and fits again."""
    model, known = clone(model), np.empty(0, int)
    for budget in budgets:
        pool = np.setdiff1d(np.arange(len(costs)), known)
        left = budget - costs[known].sum()
        picks = query(
            model, take(train, pool)[0], int(left), random_state=seed, **options
        )
        known = np.append(known, within(pool[picks], costs, left))
        model.fit(*take(train, known))
    return model


def active(
    model: Any, train: Data, test: Data, costs: Any, budgets: Any, seed: int
) -> Scores:
    """`budgets` are the first round's, active learning's and random choice's."""
    first, ours, theirs = budgets
    rounds = np.linspace(first, ours, 12)
    order = np.random.default_rng(seed).permutation(len(costs))
    models = {"query": learn_actively(model, train, costs, rounds, seed)}
    for name, budget in ("random", ours), ("random, with more", theirs):
        models[name] = clone(model).fit(*take(train, within(order, costs, budget)))
    models["first batch"] = learn_actively(model, train, costs, rounds[:1], seed)
    models["first batch, random"] = clone(model).fit(
        *take(train, within(order, costs, first))
    )
    return {name: 100 * fitted.score(*test) for name, fitted in models.items()}


def active_conll(seed: int) -> Scores:
    train = conll2003("train")
    costs = np.array(list(map(len, train[0])))
    budgets = costs.sum() * np.array([0.02, 0.25, 0.5])
    return active(CRFTagger(), train, conll2003("test"), costs, budgets, seed)


def active_banking(seed: int) -> Scores:
    train, model = banking77("train"), CNNClassifier(random_state=seed)
    return active(
        model, train, banking77("test"), np.ones(len(train[0])), (200, 2400, 4000), seed
    )


def large_pools() -> Iterator[list[str]]:
    """The time to pick 1,000 of a million, each of which joins the halves of two real ones."""
    rng = np.random.default_rng(0)
    for model, (X, y) in (
        (CRFTagger(), conll2003("train")),
        (CNNClassifier(), banking77("train")),
    ):
        halves = [
            (X[a], X[b]) for a, b in rng.integers(len(X), size=(10**6, 2)).tolist()
        ]
        pool = [a[: len(a) // 2] + b[len(b) // 2 :] for a, b in halves]
        model.fit(X[::10], y[::10])
        yield [type(model).__name__, f"{timed(query, model, pool, 1000)[0]:.0f}"]


def redundancy(corpus: Callable[[str], Data], seed: int) -> Scores:
    train, test, is_tagged = corpus("train"), corpus("test"), corpus is resume
    kept = RedundancySampler(random_state=seed).fit(*train).sample_indices_
    every = np.random.default_rng(seed).permutation(len(train[0]))
    scores = {"% dropped": 100 * (1 - len(kept) / len(every))}
    for name, rows in ("all", every), ("sampler", kept), ("random", every[: len(kept)]):
        model = CRFTagger() if is_tagged else CNNClassifier(random_state=seed)
        model.fit(*take(train, np.sort(rows)))
        scores[name] = 100 * model.score(*test) if is_tagged else macro_f1(model, *test)
    return scores


def difficulty(seed: int) -> Scores:
    train, test = trec("train", fine=True), trec("test", fine=True)
    scores = {
        "no sampler": macro_f1(CNNClassifier(random_state=seed).fit(*train), *test)
    }
    for name, sampler in {
        "equal counts": SequenceSampler(RandomOverSampler(random_state=seed)),
        "sampler": DifficultySampler(random_state=seed),
    }.items():
        model = make_pipeline(sampler, CNNClassifier(random_state=seed)).fit(*train)
        scores |= {
            name: macro_f1(model, *test),
            f"{name}: rows": len(model[0].sample_indices_),
        }
    return scores


def augmenter(vectors: str | None, seed: int) -> Scores:
    data, test = conll2003("train"), conll2003("test")
    train = take(data, np.random.default_rng(seed).permutation(len(data[0]))[:500])
    steps = {"none": "passthrough", "defaults": Augmenter(random_state=seed)}
    if vectors:
        steps["synonyms from vectors"] = Augmenter(synonyms=vectors, random_state=seed)
    return {
        name: 100
        * make_pipeline(step, BiLSTMCRFTagger(random_state=seed))
        .fit(*train)
        .score(*test)
        for name, step in steps.items()
    }


def label_errors(corpus: Callable[[str], Data], seed: int) -> Scores:
    (X, y), rng = corpus("train"), np.random.default_rng(seed)
    classes, labels = np.unique(y, return_inverse=True)
    flipped = rng.permutation(len(y))[: round(0.03 * len(y))]
    labels[flipped] += rng.integers(1, len(classes), len(flipped))
    found = find_label_errors(
        CNNClassifier(random_state=seed), X, classes[labels % len(classes)]
    )
    hits = np.isin(flipped, [error.row for error in found[: len(flipped)]])
    return {"precision": 100 * hits.mean()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="*", help="by default all")
    parser.add_argument("--vectors", help="a file of English word vectors")
    options = parser.parse_args()
    runs = {
        "active-conll": active_conll,
        "active-banking": active_banking,
        "redundancy-resume": partial(redundancy, resume),
        "redundancy-sms": partial(redundancy, sms_spam),
        "difficulty": difficulty,
        "augmenter": partial(augmenter, options.vectors),
        "errors-banking": partial(label_errors, banking77),
        "errors-trec": partial(label_errors, partial(trec, fine=False)),
    }
    if "pool" in options.runs or not options.runs:
        table(["A pool of a million", "Seconds"], large_pools())
    names = [name for name in options.runs or runs if name != "pool"]
    results = Parallel(-1, return_as="generator")(
        delayed(runs[name])(seed) for name in names for seed in range(5)
    )
    for name in names:
        seeds = [next(results) for _ in range(5)]
        columns = {key: [scores[key] for scores in seeds] for key in seeds[0]}
        table(
            [name, "Mean", "Spread"],
            (
                [key, f"{np.mean(v):.2f}", f"{np.std(v):.2f}"]
                for key, v in columns.items()
            ),
        )
