"""The objective at convergence, beside CRFsuite's on the same dicts and parameters.

Usage: objective.py [corpus ...]. CRFsuite needs hundreds of iterations, so both train on
the first 2,000 sentences.
"""

import sys

import sklearn_crfsuite
from corpora import CORPORA, SPEED
from peers import CRFSUITE, featurize
from timing import table

from skseq.compat import CRF


def compare(name: str, c1: float) -> list[str]:
    X, y = (part[:2000] for part in CORPORA[name]("train"))
    features, parameters = featurize(X), CRFSUITE | {"c1": c1, "max_iterations": None}
    peer = (
        sklearn_crfsuite.CRF(**parameters)
        .fit(features, y)
        .training_log_.last_iteration["loss"]
    )
    ours = CRF(**parameters).fit(features, y).loss_
    return [name, str(c1), f"{peer:.2f}", f"{ours:.2f}", f"{ours / peer - 1:+.4%}"]


if __name__ == "__main__":
    rows = (
        compare(name, c1) for name in sys.argv[1:] or SPEED[:4] for c1 in (0.0, 0.1)
    )
    table(["Corpus", "c1", "CRFsuite", "skseq", "Difference"], rows)
