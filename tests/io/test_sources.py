"""Every reader on every kind of source, and the writers on every kind of target."""

import gzip
import io
import os
import threading

import pytest

import skseq
from skseq import io as files
from skseq.taggers import HMMTagger

TEXTS = {
    files.read_conll: "京\tB-X\n好\tO\n",
    files.read_conllu: "1\t京\t_\tX" + "\t_" * 6 + "\n",
    files.read_csv: "text,label\n京,好\n",
    files.read_fasttext: "__label__好 京\n",
    files.read_jsonl: '{"text": "京", "spans": []}\n',
    files.read_labelled_lines: "好 京\n",
    files.read_segmented: "我 爱\n",
    files.read_tagged: "我/r 爱/v\n",
}


@pytest.mark.parametrize("read", TEXTS)
def test_sources(read, write, tmp_path):
    text, packed = TEXTS[read], tmp_path / "data.GZ"
    expected = read(write(text))
    packed.write_bytes(gzip.compress(text.encode()))
    with (
        gzip.open(packed) as binary,
        gzip.open(packed, "rt", encoding="utf-8") as decoded,
    ):
        for source in packed, binary, decoded, io.StringIO(f"\ufeff{text}"):
            assert read(source) == expected
        assert not binary.closed
    assert read(write(text.replace("\n", "\r\r\n"))) == expected
    assert read(write(text, "gbk"), encoding="gbk") == expected
    with pytest.raises(ValueError, match=r"data is not utf-8 text.*encoding="):
        read(write(text, "gbk"))
    packed.write_bytes(packed.read_bytes()[:-9])
    with pytest.raises(ValueError, match="data.GZ is not a whole gzip file"):
        read(packed)


@pytest.mark.parametrize(
    ("write", "read"),
    [(files.write_conll, files.read_conll), (files.write_jsonl, files.read_jsonl)],
)
def test_targets(write, read, tmp_path):
    data = [["京", "好"]], [["B-X", "O"]]
    write(tmp_path / "a.gz", *data)
    write(binary := io.BytesIO(), *data)
    assert gzip.decompress((tmp_path / "a.gz").read_bytes()) == binary.getvalue()
    assert read(tmp_path / "a.gz") == data


def test_a_pipe_is_written_to_and_stays(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    copy = threading.Thread(
        target=lambda: (tmp_path / "m").write_bytes(pipe.read_bytes()), daemon=True
    )
    copy.start()
    skseq.save(HMMTagger().fit([["hello"]], [["INTJ"]]), pipe)
    copy.join(10)
    assert pipe.is_fifo()
    assert skseq.load(tmp_path / "m").predict([["hello"]])[0] == ["INTJ"]


def test_an_open_descriptor_keeps_what_it_has(tmp_path):
    with (tmp_path / "log").open("w") as log:
        print("earlier", file=log, flush=True)
        files.write_conll(f"/dev/fd/{log.fileno()}", [["a"]], [["O"]])
    assert (tmp_path / "log").read_text() == "earlier\na\tO\n\n"
