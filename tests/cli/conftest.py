import csv
import json
from pathlib import Path

import pytest

from skseq.cli import main
from skseq.datasets import make_messages
from skseq.io import write_conll
from tests.helpers.corpora import WORDS, raw


@pytest.fixture
def run(tmp_path, monkeypatch, capfd, train, test):
    """Runs a command in a folder of small corpora; gives its output, or its one error line."""
    monkeypatch.chdir(tmp_path)
    write_conll("train.txt", *train)
    write_conll("test.txt", *test)
    with Path("texts.csv").open("w", newline="") as file:
        csv.writer(file).writerows(
            [("text", "label"), *zip(*make_messages(200, random_state=0), strict=True)]
        )
    Path("spans.jsonl").write_text(
        "".join(
            json.dumps({"text": t, "label": s}) + "\n"
            for t, s in zip(*raw(80), strict=True)
        )
    )
    Path("words.txt").write_text("\n".join(map(" ".join, WORDS)), "gbk")

    def run(line, fails=False):
        try:
            status = main(line.split())
        except SystemExit as stop:
            status = stop.code
        out, err = capfd.readouterr()
        assert bool(status) == fails, err
        if fails:
            assert (out, err.count("skseq: error: "), err.count("Traceback")) == (
                "",
                1,
                0,
            )
            return err.splitlines()[-1]
        return out

    return run
