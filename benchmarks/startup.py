"""A new process that imports, loads and tags one sentence; and the first compilation."""

import os
import subprocess
import sys
import tempfile
from functools import partial

from corpora import conll2003
from timing import fastest, table, timed

import skseq
from skseq.taggers import CRFTagger

TAG = "import skseq; skseq.load({!r}).predict([['Ada', 'lives', 'in', 'Paris']])"
EVERYTHING = """
from skseq.taggers import CRFTagger, HMMTagger, MEMMTagger
X = [[{"word": "Ada", "n": 0.5}, {"word": "sings", "n": 2}]]
for tagger in CRFTagger(), MEMMTagger(), HMMTagger():
    tagger.fit(X, [["B-PER", "O"]]).predict_spans(X), tagger.predict_nbest(X, 2)
"""


def run(code: str, **variables: str) -> None:
    subprocess.run([sys.executable, "-c", code], check=True, env=os.environ | variables)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        skseq.save(CRFTagger().fit(*conll2003("train")), f"{folder}/model.skseq")
        tag = TAG.format(f"{folder}/model.skseq")
        run(tag)
        peer, ours = fastest(
            partial(run, "import sklearn.linear_model"), partial(run, tag)
        )
        cold = [
            timed(partial(run, code, NUMBA_CACHE_DIR=f"{folder}/{i}"))[0]
            for i, code in enumerate([tag, EVERYTHING])
        ]
    rows = [
        ["`import sklearn.linear_model`", f"{peer:.2f}"],
        [
            "import, load the CoNLL-2003 CRF, tag",
            f"{ours:.2f} ({ours / peer:.2f} times that)",
        ],
        ["the same, with nothing compiled yet", f"{cold[0]:.1f}"],
        ["fit and use all three taggers, with nothing compiled yet", f"{cold[1]:.1f}"],
    ]
    table(["New process", "Seconds"], rows)
