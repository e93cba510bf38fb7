"""CSV, TSV, JSON Lines and segmented files, as people save them."""

import csv
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from skseq.io import read_csv, read_jsonl, read_segmented

ROWS = ['a "fine", new film', "北京; 很好"], ["good", "好"]
CSV = 'text,label\n"a ""fine"", new film",good\n北京; 很好,好\n'


@pytest.mark.parametrize(
    "text",
    [
        CSV,
        "\ufeff" + CSV.replace("\n", "\r\n\r\n").rstrip(),
        "My reviews\nsep=,\n\n" + CSV.replace("text,label", " TEXT , Label,") + ",\n",
        CSV.replace("label", "mood"),
        'id;Category;Review\n1; good ;"a ""fine"", new film"\n2;好;"北京; 很好"\n',
        'label\ttext\ngood\ta "fine", new film\n好\t北京; 很好\n',
        '"label"\t"text"\ngood\t"a ""fine"", new film"\n好\t北京; 很好\n',
    ],
)
def test_tables(write, text):
    assert read_csv(write(text)) == ROWS


def test_columns_by_title_and_by_number(write):
    assert (
        read_csv(
            write(CSV.replace("text,label", "A,B")), text_column="a", label_column="B"
        )
        == ROWS
    )
    for text in CSV, CSV.partition("\n")[2]:
        assert read_csv(write(text), text_column=0, label_column=-1) == ROWS


def test_stray_quotation_marks_join_no_rows(write):
    path = write('ham\t"no end\nspam\t"again\nspam\tno start"\nham\t"a" and "b"\n')
    X, _ = read_csv(path, text_column=1, label_column=0)
    assert X == ['"no end', '"again', 'no start"', '"a" and "b"']


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("order", [1, -1])
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(texts=st.lists(st.text('a北,;"\n\x85\u2028'), min_size=1, max_size=4))
def test_what_the_csv_module_writes(tmp_path, delimiter, order, texts):
    with (tmp_path / "data").open("w", newline="", encoding="utf-8") as file:
        rows = [["text", "label"], *([text, "x"] for text in texts)]
        csv.writer(file, delimiter=delimiter).writerows(row[::order] for row in rows)
    assert read_csv(tmp_path / "data") == (texts, ["x"] * len(texts))


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "Cannot find the columns"),
        ("dull,bad\nfine,good\n", {}, "starts with 'dull,bad'.*numbers from 0"),
        ("id,text,mood\n1,a,b\n", {}, "Cannot find the columns"),
        ("text,label\n", {}, "no texts"),
        (CSV + "one, two,good\n", {}, "line 4: found 3 column"),
        (CSV + "fine,Good\n", {}, "line 4 has the label 'Good'.*'good'"),
        (CSV + "alone\n", {}, "line 4: found 1 column"),
        (CSV + "no label, \n", {}, "line 4: the label is empty"),
        (CSV + '"open,good\nnext,bad\n', {}, "line 4: its quotation marks"),
        (CSV, {"text_column": 1, "label_column": -1}, "give y away"),
        (CSV, {"text_column": "label"}, "give y away"),
    ],
)
def test_bad_tables(write, text, options, message):
    with pytest.raises(ValueError, match=message):
        read_csv(write(text), **options)


def test_real_tables(corpus):
    assert len(read_csv(corpus("banking77/train.csv"))[0]) == 10_003
    assert read_csv(corpus("waimai_10k/waimai_10k.csv"))[1].count("1") == 4000
    assert (
        len(
            read_csv(
                corpus("sms_spam/SMSSpamCollection"), text_column=1, label_column=0
            )[0]
        )
        == 5574
    )


@pytest.mark.parametrize(
    "spans",
    [
        {"label": [[2, 4, "LOC"]]},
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


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"text": "ab", "label": [[0, 1, "PER"], [1, 2, "per"]]}', "Spell them alike"),
        ("[", "line 2 is not JSON"),
        ('[{"text": "a"}]', 'line 2.*one object with a "text"'),
        ('{"text": "a", "tags": []}', "one of the keys"),
        ('{"text": "a", "label": ["good"]}', "line 2: a span is 'good'"),
        ('{"text": "a", "label": [[0, 2, "X"]]}', "line 2.*end <= 1"),
        (
            '{"text": "👍ab c", "spans": [{"start": 2, "end": 4, "label": "X", "text": "ab"}]}',
            "UTF-16",
        ),
    ],
)
def test_bad_json_lines(write, line, message):
    with pytest.raises(ValueError, match=message):
        read_jsonl(write(f"\n{line}\n"))


def test_segmented_text(write):
    assert read_segmented(write("\ufeff我  爱\u3000北京 \r\n\r\n好\t。")) == [
        ["我", "爱", "北京"],
        ["好", "。"],
    ]
    with pytest.raises(ValueError, match="no line with spaces"):
        read_segmented(write("我爱北京\n"))


@pytest.mark.parametrize(
    ("read", "text"),
    [
        (read_csv, CSV),
        (read_segmented, "我 爱"),
        (read_jsonl, '{"text": "京", "spans": []}'),
    ],
)
def test_other_encodings(write, read, text):
    expected = read(write(text))
    assert read(write(text, "gbk"), encoding="gbk") == expected
    with pytest.raises(ValueError, match=r"data is not utf-8 text.*encoding="):
        read(write(text, "gbk"))
