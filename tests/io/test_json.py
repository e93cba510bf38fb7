"""JSON, as annotation tools and data sets have it."""

import io
import json

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from skseq.io import read_jsonl, write_jsonl
from skseq.spans import Span


def read(*records, **options):
    return read_jsonl(io.StringIO("\n".join(map(json.dumps, records))), **options)


def task(*annotations, text="Ada sings"):
    return {"id": 1, "data": {"body": text, "label": "old"}, "annotations": annotations}


def result(*values, **keys):
    return {"result": [{"value": value} for value in values], **keys}


ADA = {"start": 0, "end": 3, "text": "Ada", "labels": ["PER"]}


@pytest.mark.parametrize(
    "spans",
    [
        {"label": [[2, 4, "LOC"]]},
        {"label": [[2.0, "4", "LOC"]]},
        {"Labels": [[2, 4, "LOC"]], "id": 7},
        {"entities": [{"id": 1, "label": "LOC", "start_offset": 2, "end_offset": 4}]},
        {
            "spans": [{"start": 2, "end": 4, "label": "LOC", "text": "北京"}],
            "label": "X",
            "answer": "accept",
        },
    ],
)
def test_json_lines(write, spans):
    records = [
        {"text": "👍\u2028北京", **spans},
        {"text": "no", "answer": "reject"},
        {"text": "none"},
    ]
    text = "\ufeff" + "\r\n\r\n".join(
        json.dumps(record, ensure_ascii=False) for record in records
    )
    assert read_jsonl(write(text)) == (["👍\u2028北京", "none"], [[(2, 4, "LOC")], []])


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize(
    "document",
    [
        [{"text": "Ada sings", "label": [ADA]}],
        {"version": 1, "data": [{"text": "Ada sings", "entities": [[0, 3, "PER"]]}]},
        {
            "classes": ["PER"],
            "annotations": [["Ada sings", {"entities": [[0, 3, "PER"]]}]],
        },
        {"text": "Ada sings", "label": {"PER": {"Ada": [[0, 2]]}}},
        [
            {
                "text": "Ada sings",
                "entities": [
                    {"start_idx": 0, "end_idx": 2, "type": "PER", "entity": "Ada"}
                ],
            }
        ],
        {
            "text": "Ada sings",
            "spans": [ADA, {"start": 4, "end": 9, "label": "X", "answer": "reject"}],
        },
        {
            "text": "Ada sings",
            "spans": [ADA],
            "tokens": [{"text": "Ada"}, {"text": "sings"}],
        },
    ],
)
def test_shapes_of_spans(write, document, indent):
    path = write(json.dumps(document, indent=indent))
    assert read_jsonl(path) == (["Ada sings"], [[(0, 3, "PER")]])


def test_key_names():
    record = {"Note": {"body": "Ada sings"}, "found": [{"a": 0, "b": 2, "kind": "PER"}]}
    options = {
        "text_key": "note.body",
        "label_key": "found",
        "span_keys": ["a", "b", "kind"],
    }
    assert read(record, **options, inclusive_end=True)[1] == [[(0, 3, "PER")]]
    for option in options:
        with pytest.raises(ValueError, match=f"has no key '.*pass {option}="):
            read(record, **{key: options[key] for key in options.keys() - {option}})


def test_label_studio():
    def read_tasks(*tasks, **options):
        return read(tasks, text_key="body", **options)

    tasks = task(result(ADA)), task(), task(result(was_cancelled=True)), task(result())
    assert read_tasks(*tasks) == (["Ada sings"] * 2, [[(0, 3, "PER")], []])
    assert read_tasks(task(result({"choices": ["good"]})))[1] == ["good"]
    assert read_tasks(task(result(ADA), result(ground_truth=True)))[1] == [[]]
    disputed = task(result(ADA, completed_by=1), result(completed_by={"id": 2}))
    with pytest.raises(ValueError, match=r"differ, by \[1, 2\].*annotator="):
        read_tasks(disputed)
    assert read_tasks(disputed, annotator=1)[1] == [[(0, 3, "PER")]]
    broken = ADA | {"text": "A\\na"}
    assert read_tasks(task(result(broken), text="A\na"))[1] == [[(0, 3, "PER")]]


def test_label_studios_flat_export_and_controls():
    flat = [
        {"id": 1, "text": "Ada sings", "label": [ADA], "annotator": 1},
        {"id": 1, "text": "Ada sings", "annotator": 2},
        {"id": 2, "text": "Bob sings"},
    ]
    with pytest.raises(ValueError, match="annotator="):
        read(flat)
    assert read(flat, annotator=1) == (["Ada sings"], [[(0, 3, "PER")]])
    choices = [
        {"from_name": name, "value": {"choices": [name[0]]}}
        for name in ("Mood", "queue")
    ]
    tasks = [task({"result": choices}), task(result(ADA, last_action="rejected"))]
    with pytest.raises(ValueError, match="'mood', 'queue'.*label_key="):
        read(tasks, text_key="body")
    assert read(tasks, text_key="body", label_key="Mood")[1] == ["M"]


def test_prodigys_yes_or_no():
    records = [
        {"text": "a", "label": "DOC", "answer": a}
        for a in ("accept", "reject", "ignore")
    ]
    with pytest.raises(ValueError, match="label_key='answer'"):
        read(*records)
    assert read(*records, label_key="answer")[1] == ["accept", "reject"]


def test_tokens_and_labelled_texts():
    record = {
        "tokens": ["Ada", "sings"],
        "pos_tags": [1, 2],
        "ner_tags": [3, 0],
        "spans": ["PER: Ada"],
    }
    assert read(record) == ([["Ada", "sings"]], [[3, 0]])
    assert read(record | {"text": "Ada sings"}, label_key="pos_tags")[1] == [[1, 2]]
    assert read({"text": "a", "label": 0}, {"text": "b", "label": 0})[1] == [0, 0]
    assert read({"text": "a", "label": ["good"]}) == (["a"], ["good"])
    assert read({"text": "a", "accept": ["good"], "spans": []})[1] == ["good"]
    assert read({"text": "a", "cats": {"x": 0.0, "y": 1.0}})[1] == ["y"]
    assert read({"text": None, "label": 1.0}) == ([""], [1])
    assert read({"text": "👍\\ud83d \ud83d", "label": 1})[0] == ["👍\\ud83d \ufffd"]
    both = {"text": "Ada", "intent": "call", "entities": [ADA]}
    assert read(both, label_key="intent")[1] == ["call"]


def count(text, unit, crlf_length):
    text = text.replace("\r\n", "\n" * crlf_length)
    return len(text.encode("utf-16-le")) // 2 if unit == "utf-16" else len(text)


@given(
    st.lists(
        st.sampled_from(["👍", "👍 ", "\r\n", "北", "to ", "so, "]), max_size=5
    ).map("".join),
    st.sampled_from(["Ada", "北京", "New\r\nYork"]),
    st.sampled_from(["", " sings well", "很好很好"]),
    st.sampled_from(["characters", "utf-16"]),
    st.sampled_from([1, 2]),
    st.booleans(),
)
@example("👍 北", "New\r\nYork", "", "characters", 2, False)
@example("👍👍\r\n👍 ", "Ada", "很好很好", "characters", 1, False)
def test_offsets_are_right_or_asked_for(
    before, name, after, unit, crlf_length, is_quoted
):
    start, end = (count(part, unit, crlf_length) for part in (before, before + name))
    span = {"start": start, "end": end, "label": "X"} | (
        {"text": name} if is_quoted else {}
    )
    record = {"text": before + name + after, "spans": [span]}
    try:
        _, y = read(record)
    except ValueError as error:
        assert "two ways" in str(error)
        assert not is_quoted
        _, y = read(record, offsets=unit, crlf_length=crlf_length)
    assert y == [[(len(before), len(before + name), "X")]]


def test_one_clear_span_settles_how_a_file_counts():
    unclear = {"text": "好👍在北京玩", "label": [[4, 6, "LOC"]]}
    with pytest.raises(
        ValueError, match="'characters' for '京玩', or offsets='utf-16' for '北京'"
    ):
        read(unclear)
    clear = {"text": "👍 Ada sings", "label": [[3, 6, "PER"]]}
    assert read(unclear, clear)[1] == [[(3, 5, "LOC")], [(2, 5, "PER")]]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"text": "ab", "label": [[0, 1, "PER"], [1, 2, "per"]]}', "Spell them alike"),
        ("[", "line 2 is not JSON"),
        ('{"text": "a", "label": "x"}\n\n{"text": ', "line 4 is not JSON"),
        ('{"text": "Ada Byron", "label": [[1, 4, "X"]]}\n' * 5, "cuts a word"),
        (
            '{"text": "a", "label": "x"}\n{"text": "b", "label": []}',
            r"has \[\] under 'label'",
        ),
        ("3", "line 2 is 3, but must be an object"),
        ('{"text": "a", "mood": "x"}', "no key 'label'.*'mood'"),
        ('{"text": "a", "label": "x"}\n{"text": "b"}', "line 3 has no key 'label'"),
        ('{"text": "a", "label": ["x", "y"]}', "needs one label"),
        ('{"tokens": ["a", "b"], "tags": ["O"]}', "2 tokens, but 1 tags"),
        ('{"text": "a", "label": [[0, 2, "X"]]}', "line 2.*end <= 1"),
        ('{"text": "a", "label": [[0, 1, 7]]}', "two integers and a name"),
        (
            '{"text": "ab", "spans": [{"start": 0, "end": 1, "label": "X", "text": "c"}]}',
            "'c' has the offsets of 'a'",
        ),
        ('{"text": "Ada sings", "label": [[0, 2, "X"]]}\n' * 3, "inclusive_end=True"),
    ],
)
def test_bad_json(write, line, message):
    with pytest.raises(ValueError, match=message):
        read_jsonl(write(f"\n{line}\n"))


def written(X, y, **options):
    write_jsonl(file := io.StringIO(), X, y, **options)
    return file.getvalue()


@given(st.lists(st.tuples(st.text(), st.text(min_size=1)), min_size=1, max_size=3))
def test_what_is_written_reads_back(pairs):
    texts, tokens = ["".join(pair) for pair in pairs], list(map(list, pairs))
    spans = [[(len(before), len(before + name), "X")] for before, name in pairs]
    for X, y in (
        (texts, spans),
        (texts, [7] * len(pairs)),
        (tokens, [["O", "B-X"]] * len(pairs)),
    ):
        assert read_jsonl(io.StringIO(written(X, y))) == (X, y)


def test_writing_for_each_tool():
    X, y = ["👍 Ada"], [[Span(2, np.int64(5), "PER", np.float32(0.5))]]
    assert json.loads(written(X, y, tool="doccano")) == {
        "text": X[0],
        "label": [[3, 6, "PER"]],
    }
    (found,) = json.loads(written(X, y, tool="label-studio"))
    assert found["predictions"][0]["result"][0]["score"] == 0.5
    assert read([{"data": found["data"], "annotations": found["predictions"]}]) == (
        X,
        [[(2, 5, "PER")]],
    )
    assert json.loads(written(X, np.array([3])))["label"] == 3
