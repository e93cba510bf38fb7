"""CSV and TSV files, as people save them."""

import csv
import io

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skseq.io import read_csv

ROWS = ['a "fine", new film', "北京; 很好"], ["good", "好"]
NUMBERS = {"text_column": 0, "label_column": 1}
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


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        (
            "utterance,topic\nplay a song,music\ngreat movie,review\nset alarm,alarm\n",
            {},
            {"play a song": "music", "great movie": "review", "set alarm": "alarm"},
        ),
        ("text,mood\nreview,class\na,b\n", {}, {"review": "class", "a": "b"}),
        ("Post,Category\na b,x\n", NUMBERS, {"a b": "x"}),
        ("0,1\na b,1\n", NUMBERS, {"a b": "1"}),
        ("Frage,Thema\na b,x\n", NUMBERS | {"header": True}, {"a b": "x"}),
        ("a b,review\nc d,review\n", NUMBERS, {"a b": "review", "c d": "review"}),
        ("x\ta b\nx\tc d\n", {}, {"a b": "x", "c d": "x"}),
        ("送得太慢了\t0\n一点不好吃\t0\n", {}, {"送得太慢了": "0", "一点不好吃": "0"}),
        ("text,label\na,\xe9t\xe9\nb,e\u0301te\u0301\n", {}, {"a": "été", "b": "été"}),
        ("\ufefftext,label\na,x\n\ufefftext,label\nb,y\n", {}, {"a": "x", "b": "y"}),
        ("text|label\nhi, there|a\nbye|b\n", {}, {"hi, there": "a", "bye": "b"}),
        ("title,content,label\na,b,x\n", {}, {"b": "x"}),
        ("text,label\na,x\ntext,label\nb,y\n", {}, {"a": "x", "b": "y"}),
        ('text, label\n"a, b", "x"\n', {}, {"a, b": "x"}),
        ("text,label\r\r\na,x\r\r\n", {}, {"a": "x"}),
        (
            "id,text,label\n1,a,x\n",
            {"text_column": 1, "label_column": "label"},
            {"a": "x"},
        ),
        ('text\tlabel\n"a\tx\n\nb\ty\n', {}, {'"a': "x", "b": "y"}),
        ('text\tlabel\n"a\tb"\tx\n', {}, {"a\tb": "x"}),
        ('text\tlabel\n"a\tx\nb"\ty\n', {"quoting": False}, {'"a': "x", 'b"': "y"}),
    ],
)
def test_titles_and_quotation_marks(write, text, options, expected):
    X, y = read_csv(write(text), **options)
    assert list(zip(X, y, strict=True)) == list(expected.items())


CELLS = st.lists(
    st.sampled_from([*'a北1,;"\t\r\n #\x85\u2028', "text", "review"]), max_size=5
).map("".join)


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("writer", ["csv", "csv, all quoted", "pandas"])
@given(
    rows=st.lists(
        st.tuples(CELLS, st.sampled_from("xy"), CELLS), min_size=1, max_size=4
    ),
    order=st.permutations(range(3)),
    width=st.sampled_from([2, 3]),
)
def test_what_csv_and_pandas_write_reads_back(delimiter, writer, rows, order, width):
    titles, *table = (
        [row[j] for j in order if j < width]
        for row in [("text", "label", "note"), *rows]
    )
    file = io.StringIO(newline="")
    if writer == "pandas":
        pd.DataFrame(table, columns=titles).to_csv(
            file, sep=delimiter, index=width == 3
        )
    else:
        quoting = csv.QUOTE_MINIMAL if writer == "csv" else csv.QUOTE_ALL
        csv.writer(file, delimiter=delimiter, quoting=quoting).writerows(
            [titles, *table]
        )
    text = file.getvalue()
    try:
        X, y = read_csv(io.StringIO(text, newline=""))
    except ValueError as error:
        # The same bytes are a table of other rows, whose texts have quotation marks.
        assert "quoting=True" in str(error)
        assert len({line.count("\t") for line in text.split("\n") if line.strip()}) == 1
        X, y = read_csv(io.StringIO(text, newline=""), quoting=True)
    assert (X, y) == ([row[0] for row in rows], [row[1] for row in rows])


@given(st.lists(st.text('a "', min_size=1, max_size=4), min_size=1, max_size=5))
def test_unquoted_rows_never_merge(texts):
    text = "text\tlabel\n" + "".join(
        f"{t}\tx\n" + "\n" * (i % 2) for i, t in enumerate(texts)
    )
    try:
        X, _ = read_csv(io.StringIO(text))
    except ValueError as error:
        assert "quoting=False" in str(error)
        X, _ = read_csv(io.StringIO(text), quoting=False)
    assert [t.replace('"', "") for t in X] == [t.replace('"', "") for t in texts]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "no texts"),
        (
            "Title,Complaint,label\nMr,my bill is wrong,x\n",
            {},
            "longer texts in 'Complaint'",
        ),
        ("id,text\n1,a b\n2,c d\n", {}, "Pass label_column="),
        ("user,text\nu1,a b\nu2,c d\n", {}, "Pass label_column="),
        ("file,label\n1.txt,x\n2.txt,x\n", {}, "Pass text_column="),
        ("Frage,Thema\na b,x\nc d,x\n", NUMBERS, "header=True"),
        ("great movie,review\na b,x\n", NUMBERS, "header=True"),
        ("text,category,intent\na,b,c\n", {}, "label_column='category'"),
        (CSV, {"label_column": "mood"}, "titled \\['text', 'label'"),
        ('text\tlabel\n"a\tx\n\nb"\ty\n', {}, "quoting=False"),
        ("a, b;x\nc, d;y\n", NUMBERS, "delimiter="),
        ("1 a stirring , funny film\n0 dull\n0 long\n", {}, "read_labelled_lines"),
        ("__label__x a, b\n", {}, "read_fasttext"),
        ("text,label\nAda,B-PER\nsings,O\n", {}, "read_conll"),
        ("dull,bad\nfine,good\n", {}, "starts with .'dull', 'bad'.*number from 0"),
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


def test_labels_with_underscores_are_no_tags(write):
    path = write("text,label\n" + "你好,say_hi\n" * 9 + "hi there,say_hi\n")
    assert read_csv(path)[1] == ["say_hi"] * 10


def test_real_tables(corpus):
    assert len(read_csv(corpus("banking77/train.csv"))[0]) == 10_003
    assert read_csv(corpus("waimai_10k/waimai_10k.csv"))[1].count("1") == 4000
    path = corpus("sms_spam/SMSSpamCollection")
    lines = path.read_text("utf-8").removesuffix("\n").split("\n")
    assert read_csv(path)[0] == [line.split("\t")[1] for line in lines]
