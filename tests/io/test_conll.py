"""CoNLL and CoNLL-U files, as people save them."""

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from skseq.io import read_conll, read_conllu, write_conll

CLEAN = "Ada\tNNP\tB-PER\n#1\tCD\tO\n\n#\t#\tO\n北京\tNR\tB-LOC\n"
EXPECTED = [["Ada", "#1"], ["#", "北京"]], [["B-PER", "O"], ["O", "B-LOC"]]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\t", " "),
        CLEAN.replace("\t", "   ").replace("\n", " \n"),
        CLEAN.replace("\t", " \t "),
        CLEAN.replace("\n", "\t\t\n"),
        CLEAN.replace("\n\n", "\n\t\n \n\n").rstrip(),
        "\n\n" + CLEAN + "\n\n",
        "Word\tPOS\tTag\n" + CLEAN,
        "TOKENS\tPOS\tNER_TAGS\n\n" + CLEAN,
        "# text = Ada #1\n" + CLEAN.replace("\n\n", "\n\n# a note\n"),
        "# id = 1\n# id =\n" + CLEAN.replace("\t", " "),
        "-DOCSTART- -X- O\n\n" + CLEAN.replace("\t", " "),
        "-DOCSTART- -X- O\n\n" + CLEAN,
        "# id 12\tdomain=en\n" + CLEAN.replace("\t", " _ "),
        "# id 12\tdomain=en\n"
        + CLEAN.replace("\tNNP", "")
        .replace("\tCD", "")
        .replace("\t#", "")
        .replace("\tNR", ""),
        "# my note\n" + CLEAN.replace("\t", " "),
        "My corpus\n\ntag;word\nB-PER;Ada\nO;#1\n;\nO;#\nB-LOC;北京\n",
        "#\tsource\n1\tAda\tB-PER\n3\t#1\tO\n\n1\t#\tO\n2\t北京\tB-LOC\n",
        "sentence_id\tword\ttag\n7\tAda\tB-PER\n\n7\t#1\tO\n8\t#\tO\n8\t北京\tB-LOC\n",
        "Sentence #,Word,Tag,POS\nSentence: 1,Ada,B-PER,N\n,#1,O\n"
        "Sentence: 2,#,O,X\n,北京,B-LOC,N\n",
        ",doc_id,sent_id,token,label\n0,a,0,Ada,B-PER\n"
        "1,a,0,#1,O\n2,b,0,#,O\n3,b,0,北京,B-LOC\n",
    ],
)
def test_files_as_people_save_them(write, text):
    assert read_conll(write(text)) == EXPECTED


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("My corpus\n" + CLEAN, {}, "line 1: 'My corpus'.*title"),
        (CLEAN + "oops\tO\n", {}, "line 6.*2 column"),
        (CLEAN + "#tag\n", {}, "line 6"),
        (CLEAN + "#tag\tO\n", {}, "line 6"),
        (CLEAN + "\tX\tO\n", {}, "line 6"),
        (CLEAN.replace("\t", ";"), {}, "delimiter="),
        ("B-PER Ada\nO sings\n", {}, "label_column=0.*word_column"),
        ("\n \n", {}, "no tokens"),
        ("1\tBayern\tB-ORG\tB-LOC\n2\tMünchen\tI-ORG\tO\n", {}, "label_column=2"),
        ("1\ta\tO\n1\tb\tO\n2\tc\tO\n", {}, "sentence_column=0"),
        ("id,word,tag\ns1,a,O\ns1,b,O\ns2,c,O\n", {}, "sentence_column=0"),
        ("Wort\tEtikett\n" + "a\tB-X\nb\tO\n", {}, "header=True"),
        ("# my note\na x DT\n", {}, "comments=True"),
        ("a fine film\tgood\nvery dull\tbad\n", {}, "read_csv"),
        ("送得太慢了\t0\n一点不好吃\t0\n", {}, "read_csv"),
        (
            "text,labels\nAda sings,B-PER O\n",
            {"word_column": 0},
            "whole sentence's tags",
        ),
        ("form\tgold\n" + "a\tDT\n" * 3, {}, "header=True"),
        ("sent_id,word,tag\n1,a,O\n2,b,O\n1,c,O\n", {}, "lie apart"),
        pytest.param(
            "".join(f"w{n} NN l{n}\n" for n in map(chr, range(0x4E00, 0x4E40))),
            {},
            "as many values",
            id="lemmas",
        ),
        ("word\ttag\na\t\n", {}, "line 2"),
        (CLEAN, {"columns": 1}, "must map names"),
        (CLEAN, {"label_column": 3}, "columns 0 to 2"),
        (CLEAN, {"columns": {"ner": -1}}, "give y away"),
        ("1\tAda\tB-PER\t-\n2\tsings\tO\t-\n", {}, "label_column=2"),
        ("1\tAda\tAda\tPROPN\t_\t_\t0\troot\t_\t_\n", {}, "read_conllu"),
    ],
)
def test_refusals_name_the_cause(write, text, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        read_conll(write(text), **options)


@pytest.mark.parametrize("encoding", ["gbk", "utf-16", "utf-16-le"])
def test_other_encodings(write, encoding):
    with pytest.raises(ValueError, match="encoding="):
        read_conll(write(CLEAN, encoding))
    assert read_conll(write(CLEAN, encoding), encoding=encoding) == EXPECTED


def test_quotation_marks(write):
    assert read_conll(write('"\tO\n"a"\tO\n""""\tO\n'))[0] == [['"', '"a"', '""""']]
    assert read_conll(write('"a"\tO\n'))[0] == [['"a"']]
    assert read_conll(write('""""\tO\n","\tO\nb\tO\n'))[0] == [['"', ",", "b"]]
    assert read_conll(write('"a"\t"O"\n')) == ([["a"]], [["O"]])


def test_options(write):
    assert read_conll(
        write('",",O\n"""",O\n,\na,_\n'), delimiter=",", unlabelled="_"
    ) == (
        [[",", '"'], ["a"]],
        [["O", "O"], [None]],
    )
    assert read_conll(write("\u3000 O\n\xa0 O\n\u2028 O\n"))[0] == [
        ["\u3000", "\xa0", "\u2028"]
    ]
    assert read_conll(write("1\ta\tO\n2\tb\tB-X\n"))[0] == [["a", "b"]]
    X, y = read_conll(write(CLEAN), columns={"ner": 2}, label_column=1)
    assert (X[0][0], y[0]) == ({"word": "Ada", "ner": "B-PER"}, ["NNP", "CD"])
    text = "-DOCSTART- O\n\na O\n\nb O\n\n-DOCSTART- O\n\nc O\n\n# newdoc id = 3\nd O\n"
    assert read_conll(write(text), return_groups=True)[2].tolist() == [0, 0, 1, 2]


def test_columns_by_title(write):
    path = write("Satz;Wort;Art;Etikett\n1;Ada;N;B-PER\n2;singt;V;O\n")
    options = {
        "word_column": "wort",
        "sentence_column": "Satz",
        "columns": {"pos": "Art"},
    }
    X, y = read_conll(path, **options)
    assert (X[1], y) == ([{"word": "singt", "pos": "V"}], [["B-PER"], ["O"]])


def test_odd_tokens(write):
    assert read_conll(write("北 B-LOC\n  O\n"))[0] == [["北", " "]]
    assert read_conll(write("\ufeffAda B-PER\n\n" * 2))[0] == [["Ada"]] * 2
    assert read_conll(write("#newdoc\tO\na\tO\n"))[0] == [["#newdoc", "a"]]
    assert read_conll(write("# SYM\na DT\n"), comments=False)[0] == [["#", "a"]]


def test_conll_2012(write):
    line = "nw/a/00 0 {} {} NNP * - - - - {} {}-\n"
    spans = zip(["the", "New", "York", "Times"], ["*", "(ORG*", "*", "*)"], strict=True)
    text = "".join(line.format(t, *pair, "(ARG0) * ") for t, pair in enumerate(spans))
    text += "\n" + line.format(0, "Ada", "(PERSON)", "")
    expected = (
        [["the", "New", "York", "Times"], ["Ada"]],
        [["O", "B-ORG", "I-ORG", "I-ORG"], ["B-PERSON"]],
    )
    marked = f"#begin document (nw/a/00); part 000\n{text}#end document\n"
    assert read_conll(write(marked)) == expected
    assert read_conll(write(marked * 2), return_groups=True)[2].tolist() == [0, 0, 1, 1]
    assert read_conll(write(text)) == expected
    assert read_conll(write(line.format(0, "Hi", "*", ""))) == ([["Hi"]], [["O"]])
    assert read_conll(write(marked), label_column=-1)[1] == [["-"] * 4, ["-"]]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("a.tsv", ["'=SUM(A1)", "'@ada", "'-", "-5", '""""', "''=x"]),
        ("a.txt", ["'=SUM(A1)", "@ada", "-", "-5", '"', "'=x"]),
    ],
)
def test_formulas_stay_text(tmp_path, name, cells):
    X, y = [["=SUM(A1)", "@ada", "-", "-5", '"', "'=x"]], [["O"] * 6]
    write_conll(tmp_path / name, X, y)
    assert (tmp_path / name).read_text().split()[::2] == cells
    assert read_conll(tmp_path / name) == (X, y)


cells = st.text(st.characters(codec="utf-8"), min_size=1, max_size=4) | st.sampled_from(
    [
        "#",
        "# a = b",
        "-DOCSTART-",
        " ",
        "word",
        "label",
        '"',
        '""""',
        "1",
        "\ufeffa",
        "#newdoc",
        "=a(",
        "'-",
        "-",
        "a/b",
    ]
)


@example([[("WORD", "label"), ("0", "0")]], "a.txt")
@settings(max_examples=400)
@given(
    st.lists(
        st.lists(st.tuples(cells, cells), min_size=1, max_size=3),
        min_size=1,
        max_size=3,
    ),
    st.sampled_from(["a.txt", "a.tsv"]),
)
def test_what_is_written_reads_back_or_is_refused(tmp_path_factory, rows, name):
    path = tmp_path_factory.mktemp("written") / name
    X, y = ([[pair[i] for pair in row] for row in rows] for i in (0, 1))
    try:
        write_conll(path, X, y)
    except ValueError:
        assert not path.exists()
    else:
        assert read_conll(path, word_column=0, label_column=-1) == (X, y)


def test_writing_columns_and_gaps(tmp_path):
    X, y = (
        [[{"pos": "NNP", "word": "New York"}, {"pos": "X", "word": " "}]],
        [["B-LOC", None]],
    )
    with pytest.raises(ValueError, match="unlabelled="):
        write_conll(tmp_path / "file", X, y)
    write_conll(tmp_path / "file", X, y, unlabelled="_")
    assert read_conll(tmp_path / "file", columns={"pos": 1}, unlabelled="_") == (X, y)


def test_conllu(write):
    rows = [
        "1-2 don't _ _",
        "1 do AUX VBP",
        "2 n't PART _",
        "2.1 gap X X",
        "",
        "1 _ SYM NFP",
    ]
    template = "{}\t{}\t_\t{}\t{}\t_\t_\t_\t_\t_"
    lines = [template.format(*row.split()) if row else "\n# newdoc" for row in rows]
    path = write("\ufeff# text = don't\r\n" + "\r\n".join(lines))
    assert read_conllu(path) == ([["do", "n't"], ["_"]], [["AUX", "PART"], ["SYM"]])
    X, y, groups = read_conllu(
        path, label="xpos", columns={"pos": "upos"}, return_groups=True
    )
    assert (X[1], y[0], list(groups)) == (
        [{"word": "_", "pos": "SYM"}],
        ["VBP", None],
        [0, 1],
    )
    with pytest.raises(ValueError, match="line 1.*read_conll"):
        read_conllu(write(CLEAN))


@pytest.mark.parametrize(
    ("name", "sentences", "tokens"),
    [
        ("conll2003/eng.train", 14041, 203621),
        ("conll2003/eng.testa", 3250, 51362),
        ("conll2003/eng.testb", 3453, 46435),
        ("conll2000/train.txt", 8936, 211727),
        ("conll2000/test.txt", 2012, 47377),
        ("wnut17/wnut17train.conll", 3394, 62730),
        ("wnut17/emerging.dev.conll", 1009, 15733),
        ("wnut17/emerging.test.annotated", 1287, 23394),
        ("resume_ner/train.char.bmes", 3821, 124099),
        ("resume_ner/dev.char.bmes", 463, 13890),
        ("resume_ner/test.char.bmes", 477, 15100),
        ("weibo_ner/weiboNER_2nd_conll.train", 1350, 73778),
        ("weibo_ner/weiboNER_2nd_conll.dev", 270, 14509),
        ("weibo_ner/weiboNER_2nd_conll.test", 270, 14842),
        ("uner_chinese_gsdsimp/zh_gsdsimp-ud-train.iob2", 3997, 98616),
        ("uner_chinese_gsdsimp/zh_gsdsimp-ud-dev.iob2", 500, 12663),
        ("uner_chinese_gsdsimp/zh_gsdsimp-ud-test.iob2", 500, 12012),
        ("ud_english_ewt/en_ewt-ud-train.conllu", 12544, 204577),
        ("ud_english_ewt/en_ewt-ud-dev.conllu", 2001, 25147),
        ("ud_english_ewt/en_ewt-ud-test.conllu", 2077, 25094),
        ("ud_chinese_gsdsimp/zh_gsdsimp-ud-dev.conllu", 500, 12663),
        ("ud_chinese_gsdsimp/zh_gsdsimp-ud-test.conllu", 500, 12012),
    ],
)
def test_real_files(corpus, name, sentences, tokens):
    if name.endswith("iob2"):
        with pytest.raises(ValueError, match="label_column=2"):
            read_conll(corpus(name))
        X, y = read_conll(corpus(name), label_column=2)
        assert X[0][-1] == "。"
    else:
        X, y = (read_conllu if name.endswith("conllu") else read_conll)(corpus(name))
    assert (len(X), sum(map(len, X)), sum(map(len, y))) == (sentences, tokens, tokens)


def test_real_documents(corpus):
    assert (
        len(set(read_conll(corpus("conll2003/eng.testb"), return_groups=True)[2]))
        == 231
    )
