"""CRFTagger beside sklearn-crfsuite. Usage: crf.py [corpus ...]

Each library fits from tokens in a process of its own, whose peak memory is reported.
CRFsuite's run also serves as the one without c1 in the comparison on the same dicts.
"""

import sys
from functools import cache, partial
from typing import Any

from corpora import CORPORA, SPEED
from peers import CRFSUITE, featurize
from timing import fastest, in_new_process, memory, table, timed


def fit_crfsuite(train: Any, c1: float = 0.0) -> dict[str, Any]:
    from sklearn_crfsuite import CRF

    before = memory("VmRSS")
    building, features = timed(featurize, train[0])
    fitting, model = timed(CRF(c1=c1, **CRFSUITE).fit, features, train[1])
    return {
        "building": building,
        "fitting": fitting,
        "memory": (before, memory()),
        "model": model,
    }


def fit_skseq(train: Any) -> dict[str, Any]:
    from skseq.taggers import CRFTagger

    before = memory("VmRSS")
    fitting, model = timed(CRFTagger().fit, *train)
    return {"fitting": fitting, "memory": (before, memory()), "model": model}


@cache
def fitted(name: str) -> tuple[dict[str, Any], dict[str, Any]]:
    train = CORPORA[name]("train")
    # Fills numba's disk cache.
    in_new_process(fit_skseq, (train[0][:500], train[1][:500]))
    return in_new_process(fit_crfsuite, train), in_new_process(fit_skseq, train)


def from_tokens(name: str) -> list[str]:
    from skseq.metrics import span_f1_score, token_accuracy_score

    (peer, ours), (X, y) = fitted(name), CORPORA[name]("test")
    metric = span_f1_score if ours["model"].scheme_ else token_accuracy_score
    scores = (
        metric(y, peer["model"].predict(featurize(X))),
        metric(y, ours["model"].predict(X)),
    )
    seconds = peer["building"] + peer["fitting"], ours["fitting"]
    return [
        f"{name} ({len(ours['model'].classes_)})",
        "{:.1f} / {:.2f}".format(*seconds),
        f"{seconds[0] / seconds[1]:.1f}x",
        f"{100 * scores[0]:.2f} / {100 * scores[1]:.2f}",
        " / ".join(f"{peak:.0f}" for _, peak in (peer["memory"], ours["memory"])),
        " / ".join(
            f"{peak - before:.0f}" for before, peak in (peer["memory"], ours["memory"])
        ),
    ]


def same_dicts(name: str, c1: float) -> list[str]:
    from skseq.compat import CRF

    X, y = CORPORA[name]("train")
    peer = in_new_process(fit_crfsuite, (X, y), c1) if c1 else fitted(name)[0]
    goal, features = peer["model"].training_log_.last_iteration["loss"], featurize(X)
    model = CRF(c1=c1, **CRFSUITE | {"max_iterations": 200}).fit(features, y)
    needed = next(step["iteration"] for step in model.history_ if step["loss"] <= goal)
    seconds, _ = timed(model.set_params(max_iterations=needed).fit, features, y)
    return [
        name,
        str(c1),
        str(needed),
        f"{peer['fitting']:.1f} / {seconds:.2f}",
        f"{peer['fitting'] / seconds:.1f}x",
    ]


def prediction(name: str) -> list[str]:
    from skseq.taggers import CRFTagger

    peer, ours = (side["model"] for side in fitted(name))
    same = CRFTagger.from_crfsuite(peer)
    X, _ = CORPORA[name]("test")
    features = featurize(X)
    pairs = [
        (lambda: peer.predict(featurize(X)), partial(ours.predict, X)),
        (partial(peer.predict, features), partial(same.predict, features)),
        (
            lambda: [peer.predict_single(*featurize([s])) for s in X],
            lambda: [ours.predict([s]) for s in X],
        ),
        (
            lambda: [peer.predict_single(s) for s in features],
            lambda: [same.predict([s]) for s in features],
        ),
    ]
    times = [fastest(*pair) for pair in pairs]
    rate = sum(map(len, X)) / times[0][1]
    return [name, f"{rate / 1e6:.2f}", *(f"{slow / fast:.1f}x" for slow, fast in times)]


if __name__ == "__main__":
    names = sys.argv[1:] or SPEED
    table(
        ["Corpus (labels)", "Seconds", "Speed", "Score", "Peak MB", "MB added by fit"],
        map(from_tokens, names),
    )
    table(
        [
            "Corpus",
            "Million tokens/s",
            "Tokens",
            "Dicts",
            "One sentence",
            "One of dicts",
        ],
        map(prediction, names),
    )
    table(
        ["Corpus", "c1", "Iterations", "Seconds", "Speed"],
        (same_dicts(name, c1) for name in names for c1 in (0.0, 0.1)),
    )
