"""brat's folders."""

import gzip
import shutil

import pytest

from skseq.io import read_brat

TEXT = "Hi.\nNew\nYork or left and right eye"
ANNOTATIONS = """T1\tLOC 4 7;8 12\tNew York
R1\tNear Arg1:T1 Arg2:T2
#1\tAnnotatorNotes T1\ta note
T2\tBODY 16 20;31 34\tleft eye
"""


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize("bom", ["", "\ufeff"])
def test_a_folder(tmp_path, end, bom):
    (tmp_path / "a.txt").write_text(bom + TEXT, "utf-8", newline=end)
    (tmp_path / "a.ann").write_text(bom + ANNOTATIONS, "utf-8", newline=end)
    (tmp_path / "b.txt.gz").write_bytes(gzip.compress(b"Nothing"))
    (tmp_path / "b.ann").touch()
    (tmp_path / "README.txt").write_text("Not annotated")
    X, y = read_brat(tmp_path)
    assert (X, y[1]) == ([TEXT.replace("\n", end), "Nothing"], [])
    assert [X[0][a:b] for a, b, _ in y[0]] == [f"New{end}York", "left", "eye"]
    assert read_brat(tmp_path / "a.ann") == (X[:1], y[:1])


def test_offsets_that_count_the_byte_order_mark(tmp_path):
    (tmp_path / "a.txt").write_text("Ada sings", "utf-8-sig")
    (tmp_path / "a.ann").write_text("T1\tPER 1 4\tAda")
    assert read_brat(tmp_path) == (["Ada sings"], [[(0, 3, "PER")]])


def test_refusals(tmp_path):
    (folder := tmp_path / "train").mkdir()
    (folder / "a.ann").write_text("T1\tPER 1 4\tAda")
    with pytest.raises(ValueError, match="one of its folders.*train"):
        read_brat(tmp_path)
    with pytest.raises(ValueError, match="no a.txt"):
        read_brat(folder)
    (folder / "a.txt").write_text("Ada sings")
    with pytest.raises(ValueError, match="'Ada' has the offsets of 'da '"):
        read_brat(folder)


def test_litbank(corpus, tmp_path):
    shutil.unpack_archive(corpus("litbank/brat.tar"), tmp_path, filter="data")
    y = [
        row
        for split in ("train", "dev", "test")
        for row in read_brat(tmp_path / split)[1]
    ]
    assert (len(y), sum(map(len, y))) == (100, 13_912)
