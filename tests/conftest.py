import os
from pathlib import Path

import pytest
from hypothesis import settings

from skseq.datasets import make_ner

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=60
)
settings.load_profile("seeded")


@pytest.fixture
def corpus():
    """Finds a real corpus under SKSEQ_DATA, and skips the test without it."""

    def find(name):
        path = Path(os.environ.get("SKSEQ_DATA", "")) / name
        if not path.is_file():
            pytest.skip(f"SKSEQ_DATA has no {name}")
        return path

    return find


@pytest.fixture
def train():
    return make_ner(90, random_state=0)


@pytest.fixture
def test():
    return make_ner(30, random_state=1)
