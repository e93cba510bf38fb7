import atexit
import gc
import os
import pickle
import re
from contextlib import suppress
from functools import cache
from itertools import chain
from pathlib import Path
from string import ascii_letters

# Libraries read these when they are imported.
os.environ["MPLBACKEND"] = "agg"
os.environ["OMP_WAIT_POLICY"] = "PASSIVE"  # an idle thread would spin on a busy core
if "PYTEST_XDIST_WORKER" in os.environ:  # the workers take a core each
    os.environ["OMP_NUM_THREADS"] = "1"
# For the workers, and the dozens of processes that tests, joblib, Dask and torchrun start.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
os.environ["PYTHONPATH"] = os.pathsep.join(
    filter(
        None, [str(Path(__file__).parent / "helpers/startup"), os.getenv("PYTHONPATH")]
    )
)

import pytest
import torch
from hypothesis import settings

from skseq.datasets import make_messages, make_ner

if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"


settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=60
)
settings.load_profile("seeded")

pytest.register_assert_rewrite("tests.helpers")

# Each test gets its own copy, which is quicker than generating one.
_TRAIN = pickle.dumps(make_ner(90, random_state=0))
_TEST = pickle.dumps(make_ner(30, random_state=1))


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_make_scheduler(config, log):
    """Give each worker neighbouring tests, which share fits, imports and kernels."""
    from xdist.scheduler import WorkStealingScheduling

    return WorkStealingScheduling(config, log) if config.option.dist == "load" else None


def pytest_configure(config):
    # Hypothesis cannot see who holds its generator, once the holder is frozen.
    config.addinivalue_line("filterwarnings", "ignore:It looks like `register_random`")


def pytest_collection_finish():
    # torch's ONNX exporter would list onnxscript's operators anew for each of dozens of exports.
    with suppress(ImportError, AttributeError):
        from torch.onnx._internal._lazy_import import onnxscript_apis as apis

        apis.get_torchlib_ops = cache(apis.get_torchlib_ops)
    # Otherwise each full collection of garbage walks through all of torch and transformers.
    gc.collect()
    gc.freeze()


def pytest_unconfigure():
    # Or Triton would report leaks at exit.
    gc.unfreeze()
    atexit.unregister(gc.freeze)


def pytest_runtest_setup(item):
    if item.get_closest_marker("cuda") and not torch.cuda.is_available():
        pytest.skip("no CUDA device")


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
    return pickle.loads(_TRAIN)


@pytest.fixture
def test():
    return pickle.loads(_TEST)


@pytest.fixture
def vector_file(tmp_path):
    (tmp_path / "vectors.txt").write_text("ada 1 2\noslo 2 -1\n")
    return tmp_path / "vectors.txt"


def save_bert(folder, words):
    """Write a small encoder with random weights, which has a piece for each of these words."""
    from transformers import BertConfig, BertModel, BertTokenizer

    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *ascii_letters]
    pieces += [f"##{letter}" for letter in ascii_letters] + sorted(words)
    vocabulary = {piece: i for i, piece in enumerate(dict.fromkeys(pieces))}
    BertTokenizer(vocabulary, do_lower_case=False).save_pretrained(folder)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "max_position_embeddings": 64}
    config = BertConfig(
        vocab_size=len(vocabulary), num_hidden_layers=2, num_attention_heads=2, **sizes
    )
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        BertModel(config).save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory):
    """The folder of a small encoder for the synthetic English sentences."""
    words = chain(*make_ner(90, random_state=0)[0])
    return save_bert(tmp_path_factory.mktemp("bert"), words)


@pytest.fixture(scope="session")
def message_bert(tmp_path_factory):
    """The folder of a small encoder for the synthetic messages, in both languages."""
    english, chinese = (
        " ".join(make_messages(400, language=language, random_state=0)[0])
        for language in ("en", "zh")
    )
    words = [*re.findall(r"\w+", english), *chinese.replace(" ", "")]
    return save_bert(tmp_path_factory.mktemp("bert"), words)
