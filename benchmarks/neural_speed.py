"""The neural estimators beside plain torch on the CPU, from strings."""

import argparse
from collections.abc import Iterator

import torch
from corpora import conll2003
from texts import sst2
from timing import table
from twins import HEADER, NAMES, classifier_twins, race, tagger_twins


def rows() -> Iterator[list[str]]:
    train, (test, _) = [part[:5000] for part in conll2003("train")], conll2003("test")
    for name in NAMES["taggers"][:-1]:
        yield [name, *race(tagger_twins(name, *train), train, test, "cpu", 2)]
    train, (test, _) = sst2("train"), sst2("test")
    for name in NAMES["classifiers"][:-1]:
        yield [name, *race(classifier_twins(name, *train), train, test, "cpu", 3)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--without-onednn", action="store_true", help="as on a Mac")
    torch.backends.mkldnn.enabled = not parser.parse_args().without_onednn
    table(HEADER, rows())
