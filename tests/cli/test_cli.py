"""The command line."""

import json
import os
import signal
import subprocess
import sys
import tracemalloc
from pathlib import Path

import pytest
from sklearn.model_selection import FixedThresholdClassifier

import skseq
from skseq._utils import _text_files
from skseq.classifiers import CNNClassifier, RetrievalClassifier
from skseq.cli import main
from skseq.datasets import make_messages, make_ner, make_pos
from skseq.export import to_onnx
from skseq.io import read_conll, read_jsonl, write_conll
from skseq.metrics import span_classification_report
from tests.helpers.corpora import raw

COMMAND = [sys.executable, "-m", "skseq"]


@pytest.mark.parametrize("make", [make_ner, make_pos])
def test_minus_100_in_a_file_is_unlabelled(run, make):
    X, y = make(60, random_state=0)
    write_conll("part.txt", X, [[*row[:-1], -100] for row in y])
    run("train --model crf part.txt -o m")
    model, y = skseq.load("m"), [[*row[:-1], None] for row in y]
    assert set(model.classes_) == {tag for row in y for tag in row[:-1]}
    report = json.loads(run("evaluate m part.txt --json"))
    score = report["micro avg"]["f1-score"] if model.scheme_ else report["accuracy"]
    assert score == pytest.approx(model.score(X, y))


def test_a_tagger(run, test):
    assert (
        run("train --model crf train.txt -o m --set c2=0.5 --set class_weight=balanced")
        == ""
    )
    model = skseq.load("m")
    assert (model.c2, model.class_weight) == (0.5, "balanced")
    expected = model.predict(test[0])
    assert (
        run("evaluate m test.txt").strip()
        == span_classification_report(test[1], expected, digits=4).strip()
    )
    assert json.loads(run("evaluate m test.txt --json"))["micro avg"][
        "f1-score"
    ] == model.score(*test)

    Path("bare.txt").write_text("\n\n".join(map("\n".join, test[0])))
    Path("lines.txt").write_text("\n".join(map(" ".join, test[0])))
    Path("titled.tsv").write_text("Word\tLabel\n" + Path("test.txt").read_text())
    for source in (
        "test.txt",
        "titled.tsv",
        "bare.txt",
        "lines.txt",
        "lines.txt --format segmented",
    ):
        run(f"predict m {source} -o out")
        assert read_conll("out") == (test[0], list(expected))
    piped = subprocess.check_output(
        [*COMMAND, "predict", "m"], input=b"Ada lives in Paris.\n"
    )
    assert piped == b"Ada\tB-PER\nlives\tO\nin\tO\nParis\tB-LOC\n.\tO\n\n"


def test_conllu_and_extra_columns(run):
    X, y = make_pos(50, random_state=0)
    rows = [
        "# note\n"
        + "".join(
            f"{t + 1}\t{w}\t{w.lower()}\t{p}" + "\t_" * 6 + "\n"
            for t, (w, p) in enumerate(zip(*pair, strict=True))
        )
        for pair in zip(X, y, strict=True)
    ]
    Path("a.conllu").write_text("\n".join(rows))
    run("train --model memm a.conllu -o m --read columns=['lemma']")
    assert (
        json.loads(run("evaluate m a.conllu --json --read columns=['lemma']"))[
            "accuracy"
        ]
        > 0.98
    )
    assert run("predict m a.conllu --read columns=['lemma']").startswith(
        f"{X[0][0]}\t{y[0][0]}\n"
    )
    assert "lacks ['lemma']" in run("predict m a.conllu", fails=True)


def test_a_classifier_and_its_export(run):
    run("train --model cnn texts.csv -o m --set max_epochs=3 --validation texts.csv")
    model, (X, y) = skseq.load("m"), make_messages(200, random_state=0)
    to_onnx(model, "m.onnx")
    Path("lines.txt").write_text("\n".join(X))
    for arguments in "m texts.csv", "m lines.txt", "m.onnx lines.txt":
        assert [
            line.split("\t")[0] for line in run(f"predict {arguments}").splitlines()
        ] == list(model.predict(X))
    assert json.loads(run("evaluate m texts.csv --json"))["accuracy"] == model.score(
        X, y
    )


def test_a_threshold_decides_the_label(run):
    X, y = make_messages(200, weights=[1, 1, 0, 0], random_state=0)
    model = FixedThresholdClassifier(RetrievalClassifier(), threshold=1e-9).fit(X, y)
    skseq.save(model, "eager.skseq")
    lines = run("predict eager.skseq texts.csv").splitlines()
    assert {line.split()[0] for line in lines} == {"billing"}
    assert min(float(line.split()[1]) for line in lines) < 0.5


def test_spans_and_words(run):
    run("train --model crf spans.jsonl -o m --set c2=0.2")
    run("predict m spans.jsonl -o out.jsonl")
    model, (X, y) = skseq.load("m"), raw(80)
    assert read_jsonl("out.jsonl") == (
        X,
        [[span[:3] for span in row] for row in model.predict(X)],
    )
    assert json.loads(run("evaluate m spans.jsonl --json"))["micro avg"][
        "f1-score"
    ] == model.score(X, y)

    assert "words.txt is not utf-8 text" in run(
        "train --model segmenter words.txt -o m", fails=True
    )
    run("train --model segmenter words.txt -o m --encoding gbk")
    Path("in").write_text("我们正在研究\n\n", "utf-8")
    assert run("predict m in") == "我们 正在 研究\n\n"
    assert (
        json.loads(run("evaluate m words.txt --encoding gbk --json"))["word"][
            "f1-score"
        ]
        > 0.95
    )


def test_a_configuration_with_a_pipeline_and_a_grid(run):
    Path("job").mkdir()
    Path("job/cities.txt").write_text("Paris\n\nOslo\n")
    Path("job/a.toml").write_text(
        """\ufeff
output = "m"
data = { train = "../train.txt", validation = "../test.txt" }
grid = { crftagger__c2 = [1000, 0.1] }
search = { cv = 2, scoring = "span_f1_macro" }
[model]
type = "Pipeline"
steps = [
    { type = "Gazetteer", dictionaries.city = { file = "cities.txt" } },
    { type = "crf", class_weight = "None" },
]
""",
        "utf-8",
    )
    run("train job/a.toml")
    model = skseq.load("job/m")
    assert (model[0].dictionaries, model[1].c2) == ({"city": ["Paris", "Oslo"]}, 0.1)
    assert "val_score" in model[1].history_[-1]
    assert run("predict job/m test.txt").count("\n\n") == 30


def test_other_libraries_estimators_from_json(run):
    steps = [{"type": "RandomOverSampler"}, {"type": "cnn", "max_epochs": 1}]
    svm = [
        {"type": "TfidfVectorizer", "ngram_range": [1, 2]},
        {"type": "sklearn.svm.LinearSVC"},
    ]
    for parts in steps, svm:
        config = {
            "data": {"train": "texts.csv"},
            "model": {"type": "Pipeline", "steps": parts},
        }
        Path("a.json").write_text(json.dumps(config))
        run("train a.json -o m --validation texts.csv")
        assert len(run("predict m texts.csv").splitlines()) == 200


def test_continuing_keeps_integer_labels_and_forgets_fine_tune(run):
    model = CNNClassifier(max_epochs=2, warm_start="fine_tune", device="cpu")
    skseq.save(model.fit([f"w{n} x{n % 2}" for n in range(30)], [0, 1] * 15), "m")
    Path("more.csv").write_text("text,label\nhello there,2\nhi there,2\n")
    run("train more.csv --continue-from m -o n")
    assert skseq.load("n").classes_.tolist() == [0, 1, 2]
    assert skseq.load("n").warm_start is True
    run("train more.csv --continue-from m -o n --set warm_start=fine_tune")
    assert skseq.load("n").warm_start == "fine_tune"


def test_continuing(run, test):
    run("train --model crf train.txt -o m")
    write_conll("more.txt", [["we", "drank", "Früh"]], [["O", "O", "B-DRINK"]])
    run("train more.txt --continue-from m -o m")
    assert "B-DRINK" in skseq.load("m").classes_
    assert skseq.load("m").score(*test) > 0.8
    assert "is no cnn model" in run(
        "train --model cnn more.txt --continue-from m -o m", fails=True
    )
    run("train --model hmm train.txt -o m")
    assert "cannot be continued" in run(
        "train more.txt --continue-from m -o m", fails=True
    )


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train", "required"),
        ("train train.txt -o m", "--model"),
        ("train --model crf train.txt", "-o"),
        ("train --model crff train.txt -o m", "Did you mean 'crf'"),
        ("train --model crf train.txt -o m --set c22=1", "Did you mean 'c2'"),
        ("train --model crf train.txt -o m --set c2=-1", "c2 must be"),
        (
            "train --model crf train.txt -o m --read label_col=1",
            "Did you mean 'label_column'",
        ),
        ("train --model crf train.txt -o m --encoding nope", "unknown encoding"),
        ("train --model crf missing.txt -o m", "missing.txt: No such file"),
        ("train --model crf train.txt -o no/m", "Cannot write"),
        ("train --model crf train.txt -o train.txt", "is the data"),
        ("train --model retrieval spans.jsonl -o m", "needs labelled texts"),
        ("train --model Gazetteer train.txt -o m", "neither tags nor classifies"),
        ("predict train.txt test.txt", "not written by skseq"),
    ],
)
def test_mistakes_on_the_line(run, line, message):
    assert message in run(line, fails=True)
    assert not Path("m").exists()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("output", "ouput", "Did you mean 'output'"),
        ("train =", "trian =", "Did you mean 'train'"),
        ("validation", "valdation", "Did you mean 'validation'"),
        ("type", "typ", "Did you mean 'type'"),
        ("c1", "max_iteration", "Did you mean 'max_iterations'"),
        ("c2", "C2", "Did you mean 'c2'"),
        ("[1]", "1", "c2"),
        ("[1]", "[-1]", "c2 must be"),
        ("cv", "cvv", "Did you mean 'cv'"),
        ('"m"', "m", "not a valid configuration"),
        ('"m"', "3", "must be a path"),
    ],
)
def test_mistakes_in_a_configuration(run, old, new, message):
    text = """output = "m"
data = { train = "train.txt", validation = "test.txt" }
model = { type = "crf", c1 = 0 }
grid = { c2 = [1] }
search = { cv = 2 }"""
    Path("a.toml").write_text(text.replace(old, new))
    assert message in run("train a.toml", fails=True)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_leaves_the_earlier_model(run, stop):
    run("train --model hmm train.txt -o m")
    before, files = Path("m").read_bytes(), set(Path().iterdir())
    line = "train --model crf train.txt -o m"
    code = f"""
import os, signal, sys
from skseq.cli import main
signal.signal(signal.SIGINT, signal.default_int_handler)
os.fsync = lambda _: signal.raise_signal({int(stop)})
sys.exit(main({line.split()}))
"""
    result = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True
    )
    assert (result.returncode, result.stderr.splitlines()[-1]) == (
        130,
        "skseq: error: interrupted",
    )
    assert (Path("m").read_bytes(), set(Path().iterdir())) == (before, files)


def test_a_closed_pipe_is_no_error_message(run):
    run("train --model hmm train.txt -o m")
    read, write = os.pipe()
    os.close(read)
    result = subprocess.run(
        [*COMMAND, "predict", "m", "test.txt"], stdout=write, stderr=subprocess.PIPE
    )
    os.close(write)
    assert (result.returncode, result.stderr) == (141, b"")


def test_prediction_streams(run, monkeypatch):
    run("train --model crf train.txt -o m")
    monkeypatch.setattr(_text_files, "_CHUNK", 20_000)
    peaks, (X, y) = [], make_ner(1000, random_state=1)
    for copies in 2, 2, 20:
        write_conll("big.txt", X * copies, y * copies)
        tracemalloc.start()
        run("predict m big.txt -o out")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.5 * peaks[1]
    assert read_conll("out")[0] == X * 20


def test_glued_values_survive_saving(run):
    Path("glued.jsonl").write_text('{"text": "pay USD5", "label": [[7, 8, "AMT"]]}\n')
    run("train --model crf glued.jsonl -o m")
    assert '"start":7,"end":8,"label":"AMT"' in run("predict m glued.jsonl")


@pytest.mark.filterwarnings("default::UserWarning")
def test_the_message_names_the_trust_option(run, capfd):
    Path("job.toml").write_text("""
output = "m"
data.train = "texts.csv"
model.type = "Pipeline"
model.steps = [{ type = "TfidfVectorizer" }, { type = "DecisionTreeClassifier" }]
""")
    option = "--trust sklearn.tree._tree.Tree"
    assert main(["train", "job.toml"]) == 0
    assert f"you must pass {option}." in capfd.readouterr().err
    assert f"pass {option}." in run("predict m texts.csv", fails=True)
    assert len(run(f"predict m texts.csv {option}").splitlines()) == 200


def test_an_export_cannot_be_continued(run):
    line = "train train.txt --continue-from m.onnx -o m"
    assert "cannot be trained" in run(line, fails=True)


def test_a_pattern_in_a_configuration(run):
    config = """
output = "m"
data.train = "texts.csv"
model = { type = "retrieval", tokenizer = { pattern = '%s' } }
"""
    Path("a.toml").write_text(config % r"(?i)\w+", "utf-8")
    run("train a.toml")
    assert skseq.load("m").tokenizer.pattern == r"(?i)\w+"
    Path("a.toml").write_text(config % "(", "utf-8")
    assert "The pattern '(' is not valid" in run("train a.toml", fails=True)
