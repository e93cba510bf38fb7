"""What the commands make of files, and what they write."""

import csv
import gzip
import io
import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import skseq
from skseq._data import split_ragged
from skseq._utils import TextFile, _text_files
from skseq.classifiers import RetrievalClassifier
from skseq.cli import _predict, main
from skseq.datasets import make_messages, make_ner
from skseq.io import read_conll, write_conll
from skseq.io._formats import TokenTable, _conll, stream_conll
from skseq.taggers import HMMTagger
from skseq.text import SpanExtractor
from tests.helpers.corpora import raw, stories


@pytest.fixture(scope="module")
def models():
    return {
        "tagger": HMMTagger().fit(*make_ner(60, random_state=0)),
        "classifier": RetrievalClassifier().fit(*make_messages(60, random_state=0)),
        "extractor": SpanExtractor(HMMTagger()).fit(*raw(40)),
    }


@pytest.fixture(scope="module")
def predict(models, tmp_path_factory):
    """The output of a model for a file of this name and text, or the error."""
    folder = tmp_path_factory.mktemp("predict")

    def predict(model, name, text, options="", output="out"):
        (folder / name).write_bytes(text.encode())
        (folder / output).unlink(missing_ok=True)
        line = f"predict {model} {folder / name} -o {folder / output} {options}"
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(_predict, "open_model", lambda name, _: models[name])
            patch.setattr("sys.stderr", errors := io.StringIO())
            has_failed = main(line.split())
        return (
            errors.getvalue() if has_failed else (folder / output).read_bytes().decode()
        )

    return predict


def words(output):
    blocks = output.strip().split("\n\n")
    return " / ".join(" ".join(block.split()[::2]) for block in blocks)


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        (
            "a.txt",
            "Peter lives in Paris\nMaria works in Berlin\n\n",
            "Peter lives in Paris / Maria works in Berlin",
        ),
        ("a.txt", "Ada sings\nBob too\n\nAnn not\n", "Ada sings / Bob too / Ann not"),
        ("a.txt", "你好\n北京\n\n", "你 好 / 北 京"),
        ("a.txt", "我在北京\n他在上海\n\n你好\n", "我 在 北 京 / 他 在 上 海 / 你 好"),
        ("a.txt", "id\ttext\n1\tAda sings\n2\tHi\n", "Ada sings / Hi"),
        ("a.csv", "text\nAda sings\nHi\n", "Ada sings / Hi"),
        ("a.csv", "My report\n\ntext\nAda sings\nHi\n", "Ada sings / Hi"),
        ("a.txt", "Ada\nsings\n\nHi\n", "Ada sings / Hi"),
        ("a.txt", "1 Ada B-PER\n3 sings O\n", "Ada sings"),
        ("a.csv", "sentence_id,word\n1,Ada\n1,sings\n2,Hi\n", "Ada sings / Hi"),
        ("a.txt", "Ann|B-PER U.S.|O\n", "Ann U.S."),
        ("a.txt", '{"tokens": ["U.S.", "wins"]}\n{"text": "Hi!"}', "U.S. wins / Hi !"),
    ],
)
def test_a_tagger_tags_each_word(predict, name, text, expected):
    assert words(predict("tagger", name, text)) == expected


@pytest.mark.parametrize(
    ("model", "text", "options", "advice"),
    [
        ("tagger", "1\tAda sings\n2\tBob too\n", "", "--read text_column="),
        ("tagger", "你好\n北京\n\n上海\n", "", "--format"),
        ("tagger", "Ada NNP\nsings VBZ\n\nBob NNP\ntoo RB\n", "", "--format conll"),
        ("classifier", "a film\tgood\n", "", "--read text_column="),
        ("classifier", "a film\n", "--keep-columns", "keeps no columns"),
        ("classifier", "id,feedback\n1,hi\n2,free prize\n", "", "--format text"),
        (
            "classifier",
            "工单号,用户反馈\nA1,很好吃\n",
            "--read text_column=1",
            "header=True",
        ),
        (
            "classifier",
            "Customer feedback\nhi\n",
            "--read text_column=0",
            "header=True",
        ),
        ("tagger", "a film\n", "--top-k 2", "needs a classifier"),
    ],
)
def test_unclear_input_names_the_option(predict, model, text, options, advice):
    assert advice in predict(model, "a.txt", text, options)


CELLS = st.text('a北1,;"\t\r\n #', max_size=4)


@pytest.mark.parametrize("model", ["classifier", "extractor", "tagger"])
@given(
    rows=st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=4),
    width=st.sampled_from([1, 2]),
    name=st.sampled_from(["a.csv", "a.tsv"]),
)
def test_each_row_gets_one_answer(predict, model, rows, width, name):
    table = [list(row[:width]) for row in [("text", "note"), *rows]]
    delimiter = "," if name == "a.csv" else "\t"
    csv.writer(file := io.StringIO(), delimiter=delimiter).writerows(table)
    plain, kept = (
        predict(model, name, file.getvalue(), o) for o in ("", "--keep-columns")
    )
    if "quoting=True" in plain:
        return  # the same bytes are another table too
    lines = plain.split("\n")[:-1]
    assert (lines.count("") if model == "tagger" else len(lines)) == len(rows)
    if model == "extractor":
        found = [list(json.loads(line).values()) for line in kept.split("\n")[:-1]]
    else:
        found = list(csv.reader(io.StringIO(kept, newline=""), delimiter=delimiter))[1:]
    assert [row[:width] for row in found] == table[1:]


@given(
    st.lists(st.text("ab北 .", min_size=1, max_size=9), min_size=1, max_size=6),
    st.integers(0, 6),
)
def test_no_character_of_plain_text_is_dropped(predict, lines, gap):
    lines.insert(gap, "")
    output = predict("tagger", "a.txt", "\n".join(lines))
    if "Pass --format" not in output:
        assert "".join(output.split()[::2]) == "".join("".join(lines).split())


def test_an_empty_line_in_a_lone_column_is_a_text(predict):
    counts = {"a\nb, c\n\n": 2, "a\n\nb, c\n": 3, "a\n\nb\n\n": 4}  # polars' nulls
    for rows, count in counts.items():
        assert predict("classifier", "a.csv", f"text\n{rows}").count("\n") == count


def test_top_k_and_kept_columns(predict, models):
    text = "id;Text;prediction\n7;my card was charged twice;=A1\n"
    output = predict("classifier", "a.csv", text, "--keep-columns --top-k 2", "out.csv")
    (row,) = csv.DictReader(io.StringIO(output), delimiter=";")
    (p,) = models["classifier"].predict_proba([row["Text"]])
    first, second = models["classifier"].classes_[np.argsort(-p, kind="stable")[:2]]
    assert row == {
        "id": "7",
        "Text": "my card was charged twice",
        "prediction": "'=A1",
        "predicted_prediction": first,
        "probability": f"{p.max():.4f}",
        "prediction_2": second,
        "probability_2": f"{np.sort(p)[-2]:.4f}",
    }
    output = predict(
        "classifier", "a.jsonl", '{"ID": 7, "text": "hi"}', "--keep-columns"
    )
    assert list(json.loads(output)) == ["ID", "text", "prediction", "probability"]
    output = predict("tagger", "a.txt", "the DT O\n", "--keep-columns")
    assert output == "the\tDT\tO\tO\n\n"


def test_kept_tables_open_in_a_spreadsheet_and_read_back(predict):
    once = predict(
        "classifier", "a.csv", "\ufefftext\n-hi\n", "--keep-columns", "o.csv"
    )
    twice = predict("classifier", "b.csv", once, "--keep-columns", "o.csv")
    assert once.startswith("\ufefftext,prediction,probability\n'-hi,")
    text, *answers = twice.splitlines()[1].split(",")
    assert (text, answers[:2]) == ("'-hi", answers[2:])
    output = predict(
        "tagger", "a.csv", 'sent_id,word\n1,","\n', "--keep-columns", "o.csv"
    )
    assert output.startswith('sent_id,word,prediction\n1,",",')


def test_tokens_stay_text_in_a_spreadsheet(predict):
    text, options = '=SUM(A1) @ada " x\n', "--format segmented"
    assert words(predict("tagger", "a", text, options)) == "'=SUM(A1) @ada \" x"
    output = predict("tagger", "a", text, options, "out.tsv")
    rows = csv.reader(io.StringIO(output.strip()), delimiter="\t")
    assert [row[0] for row in rows] == ["'=SUM(A1)", "'@ada", '"', "x"]


@pytest.mark.parametrize(
    ("name", "line", "model"),
    [
        ("a.txt", "text number {n}\t{y}\n", "CNNClassifier"),
        ("a.txt", "__label__{y} text {n}\n", "CNNClassifier"),
        ("a.json", '{{"text": "text {n}", "label": {y}}}\n', "CNNClassifier"),
        ("a.tsv", "w{n}\tB-X\nis\tO\n\n", "CNNTagger"),
        ("a.txt", "w{n}/NN is/VB\n", "CNNTagger"),
        ("a.jsonl", '{{"tokens": ["w{n}"], "tags": [{y}]}}\n', "CNNTagger"),
    ],
)
def test_the_data_makes_cnn_a_tagger_or_a_classifier(run, name, line, model):
    text = "".join(line.format(n=n, y=n % 2) for n in range(8))
    Path(f"{name}.gz").write_bytes(gzip.compress(text.encode()))
    run(f"train --model cnn {name}.gz -o m --set max_epochs=1 --set device=cpu")
    assert type(skseq.load("m")).__name__ == model
    assert "weighted avg" in run(f"evaluate m {name}.gz")


def test_training_says_what_it_read(run, capfd):
    Path("a.csv").write_text(
        "id,Review,label\n1,fine film,good\n2,dull,bad\n3,fun,good\n"
    )
    assert main(["train", "--model", "retrieval", "a.csv", "-o", "m"]) == 0
    assert capfd.readouterr().err.splitlines()[:3] == [
        "Read a.csv as csv: texts in column 'Review', labels in column 'label'",
        "  3 samples, 2 labels (good: 2, bad: 1)",
        "  first: 'fine film' -> 'good'",
    ]


def test_brat_and_tagged_words_teach_the_text_estimators(run):
    Path("books").mkdir()
    Path("books/a.txt").write_text("Ada sings")
    Path("books/a.ann").write_text("T1\tPER 0 3\tAda")
    run("train --model crf books -o m")
    assert json.loads(run("evaluate m books --json"))["PER"]["recall"] == 1
    Path("daily.txt").write_text("迈向/v 充满/v 希望/n\n", "utf-8")
    run("train --model segmenter daily.txt -o m")
    Path("in").write_text("迈向充满希望", "utf-8")
    assert run("predict m in") == "迈向 充满 希望\n"


LINES = [
    "",
    "",
    "a O",
    "北 B-X",
    '" O',
    "# O",
    "#a X",
    "# id = 3",
    "-DOCSTART- O",
    "b  O",
    "\u3000 O",
    "c O ",
    "'=a( O",
]


@given(
    st.lists(st.sampled_from(LINES), max_size=12),
    st.sampled_from(" \t"),
    st.integers(10, 60),
)
def test_streaming_finds_the_tokens_that_reading_does(lines, gap, size):
    lines = ["first O", ""] * 13 + lines
    text = "\n".join(
        line if " =" in line or "  " in line else line.replace(" ", gap)
        for line in lines
    )

    def stream():
        try:
            table = TokenTable(TextFile(io.StringIO(text)), False)
            parts = (
                split_ragged(s.tokens(), s.offsets)
                for s, *_ in stream_conll(table, False)
            )
            return [sentence for part in parts for sentence in part]
        except ValueError as error:
            return str(error)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_text_files, "_CHUNK", size)
        fast = stream()
        patch.setattr(_conll, "split_regular", lambda *_: None)
        assert stream() == fast
    if isinstance(fast, list):
        assert read_conll(io.StringIO(text))[0] == fast


def test_a_sentence_column_streams_across_chunks(predict, monkeypatch):
    monkeypatch.setattr(_text_files, "_CHUNK", 40)
    text = "sentence_id,word\n" + "".join(f"{n // 5},w{n}\n" for n in range(30))
    found = words(predict("tagger", "a.csv", text)).split(" / ")
    assert found == [
        " ".join(f"w{n}" for n in range(s, s + 5)) for s in range(0, 30, 5)
    ]


def test_a_tagger_of_documents_gets_documents(run, monkeypatch):
    write_conll("a.conll", *stories(40, 0))
    write_conll("b.conll", *(expected := stories(20, 1)))
    run("train --model crf a.conll -o m --read documents=true")
    assert json.loads(run("evaluate m b.conll --json"))["micro avg"]["f1-score"] == 1
    monkeypatch.setattr(_text_files, "_CHUNK", 100)
    tags = [
        tag
        for x, y in zip(*expected, strict=True)
        for w, tag in zip(x, y, strict=True)
        if w != "\n"
    ]
    assert run("predict m b.conll").split()[1::2] == tags
    assert run("predict m b.conll --read documents=false").split()[1::2] != tags
