"""The time to save and load a model, beside pickle, and zlib's share of it."""

import cProfile
import os
import pickle
import pstats
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from corpora import conll2003
from texts import banking77
from timing import fastest, table

import skseq
from skseq.classifiers import BertClassifier, CNNClassifier
from skseq.taggers import BiLSTMCRFTagger, CRFTagger


def dump(model: Any, path: Path) -> None:
    """As safely as `skseq.save`, which waits for the disk."""
    with path.open("wb") as file:
        pickle.dump(model, file, pickle.HIGHEST_PROTOCOL)
        file.flush()
        os.fsync(file.fileno())


def undump(path: Path) -> Any:
    with path.open("rb") as file:
        return pickle.load(file)


def zlib_share(function: Callable[[], Any]) -> float:
    """Of the time in a profile; checksums count too."""
    with cProfile.Profile() as profile:
        function()
    times = pstats.Stats(profile).get_stats_profile()
    own = (part.tottime for name, part in times.func_profiles.items() if "zlib" in name)
    return sum(own) / times.total_tt


def measure(name: str, model: Any, folder: Path) -> list[str]:
    ours, theirs = folder / "model.skseq", folder / "model.pickle"
    save, load = partial(skseq.save, model, ours), partial(skseq.load, ours)
    seconds = fastest(save, partial(dump, model, theirs), load, partial(undump, theirs))
    return [
        name,
        f"{ours.stat().st_size / 1e6:.0f}",
        *(f"{seconds[i]:.2f} ({seconds[i + 1]:.2f})" for i in (0, 2)),
        ", ".join(f"{zlib_share(function):.0%}" for function in (save, load)),
    ]


if __name__ == "__main__":
    sentences, (texts, labels) = conll2003("train"), banking77("train")
    bert = BertClassifier(model_name="google-bert/bert-base-cased", max_epochs=1)
    jobs = [
        ("CRF, CoNLL-2003", CRFTagger(), sentences),
        ("BiLSTM-CRF, CoNLL-2003", BiLSTMCRFTagger(max_epochs=1), sentences),
        ("CNNClassifier, Banking77", CNNClassifier(max_epochs=1), (texts, labels)),
        ("BertClassifier, bert-base-cased", bert, (texts[::200], labels[::200])),
    ]
    with tempfile.TemporaryDirectory() as folder:
        table(
            ["Model", "MB", "Seconds to save", "Seconds to load", "zlib's share"],
            (measure(name, m.fit(*data), Path(folder)) for name, m, data in jobs),
        )
