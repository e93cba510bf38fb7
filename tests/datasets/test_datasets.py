"""Downloaded and synthetic corpora."""

import hashlib
import threading
from datetime import datetime
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from skseq import datasets
from skseq.datasets import _fetch, make_dates
from skseq.spans import convert_scheme, detect_scheme, tags_to_spans


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A folder served on this machine, in place of the real source."""
    served = tmp_path / "served"
    served.mkdir()
    server = ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=served)
    )
    threading.Thread(target=server.serve_forever, args=[0.01]).start()
    monkeypatch.setenv("SKSEQ_MIRROR", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield served
    server.shutdown()
    server.server_close()


def test_download_checksum_and_cache(mirror, tmp_path, monkeypatch):
    name, content = "wnut17/wnut17train.conll", b"Ada\tB-person\n"
    source = _fetch._sources()[name] | {"sha256": hashlib.sha256(content).hexdigest()}
    monkeypatch.setattr(_fetch, "_sources", lambda: {name: source})
    monkeypatch.setenv("SKSEQ_DATA", str(tmp_path / "cache"))
    remote = mirror / source["repository"] / source["commit"] / source["path"]
    cached = tmp_path / "cache" / name

    with pytest.raises(OSError, match="SKSEQ_MIRROR"):
        datasets.fetch_wnut17()
    remote.parent.mkdir(parents=True)
    remote.write_bytes(b"tampered\tO\n")
    with pytest.raises(ValueError, match="SHA256"):
        datasets.fetch_wnut17()
    assert not cached.exists()

    remote.write_bytes(content)
    assert datasets.fetch_wnut17() == ([["Ada"]], [["B-person"]])
    cached.write_bytes(content[:3])
    assert datasets.fetch_wnut17() == ([["Ada"]], [["B-person"]])
    remote.unlink()
    assert datasets.fetch_wnut17() == ([["Ada"]], [["B-person"]])


@pytest.mark.parametrize(
    ("name", "sizes"),
    [
        ("wnut17", {"train": 3394, "dev": 1009, "test": 1287}),
        ("ud_english_ewt", {"train": 12544, "dev": 2001, "test": 2077}),
        ("ud_chinese_gsdsimp", {"dev": 500, "test": 500}),
        ("uner_chinese_gsdsimp", {"train": 3997, "dev": 500, "test": 500}),
        ("banking77", {"train": 10003, "test": 3080}),
    ],
)
def test_the_pinned_files(name, sizes, corpus, mirror, tmp_path):
    for file, source in _fetch._sources().items():
        if file.startswith(f"{name}/"):
            remote = mirror / source["repository"] / source["commit"] / source["path"]
            remote.parent.mkdir(parents=True, exist_ok=True)
            remote.write_bytes(corpus(file).read_bytes())
    fetch = partial(getattr(datasets, f"fetch_{name}"), data_home=tmp_path / "cache")
    for subset, size in sizes.items():
        assert list(map(len, fetch(subset))) == [size, size]
    with pytest.raises(ValueError, match="subset"):
        fetch("all")


@pytest.mark.parametrize("language", ["en", "zh"])
def test_synthetic_corpora(language):
    X, y = datasets.make_ner(200, language=language, scheme="BIOES", random_state=0)
    assert (X, y) == datasets.make_ner(
        200, language=language, scheme="BIOES", random_state=0
    )
    assert datasets.make_ner(200, language=language, random_state=1)[0] != X
    assert list(map(len, X)) == list(map(len, y))
    assert convert_scheme(y, "BIOES") == y
    assert {span[2] for tags in y for span in tags_to_spans(tags)} == {
        "PER",
        "LOC",
        "ORG",
    }
    assert (
        detect_scheme(datasets.make_pos(50, language=language, random_state=0)[1])
        is None
    )


def test_segmentation_marks_the_words():
    words, _ = datasets.make_pos(50, language="zh", random_state=0)
    X, y = datasets.make_segmentation(50, random_state=0)
    cut = [
        ["".join(s[a:b]) for a, b, _ in tags_to_spans(t)]
        for s, t in zip(X, y, strict=True)
    ]
    assert cut == words


def test_dates_are_distinct_and_agree():
    X, y = make_dates(3000, random_state=0)
    dates = [datetime.strptime(target, "%d/%b/%Y") for target in y]
    assert [f"{date:%y-%m-%d}" for date in dates] == X and len(set(X)) == 3000
    assert {date.year for date in dates} == set(range(1950, 2050))
