"""Files with a sample on each line."""

import pytest

from skseq.io import (
    read_conll,
    read_fasttext,
    read_labelled_lines,
    read_segmented,
    read_tagged,
)


def test_segmented_text(write):
    path = write("\ufeff我  爱\u3000北京 \r\n\r\n好\t1/2 and/or")
    assert read_segmented(path) == [["我", "爱", "北京"], ["好", "1/2", "and/or"]]


@pytest.mark.parametrize(
    ("text", "words", "tags"),
    [
        ("迈向/v  充满/v\n", "迈向 充满", "v v"),
        ("Ann|B-PER sang|O\n", "Ann sang", "B-PER O"),
        ("Ann_NNP sang_VBD well_RB ._.\n", "Ann sang well .", "NNP VBD RB ."),
        ("1/2/CD //SYM [/X ]/X\n", "1/2 / [ ]", "CD SYM X X"),
        ("[中国/ns 政府/n]nt 说/v\n", "中国 政府 说", "ns n v"),
    ],
)
def test_tagged_words(write, text, words, tags):
    assert read_tagged(write(text)) == ([words.split()], [tags.split()])
    for read in read_segmented, read_conll:
        with pytest.raises(ValueError, match="Use read_tagged"):
            read(write(text))


def test_labels_on_the_line(write):
    expected = ["a fine film", "太慢"], ["good", "坏"]
    assert (
        read_fasttext(write("__label__good a fine film\n\n太慢\t__label__坏"))
        == expected
    )
    assert read_labelled_lines(write("good a fine film \n\n坏\t太慢")) == expected


@pytest.mark.parametrize(
    ("read", "text", "message"),
    [
        (read_segmented, "我爱北京\n", "no line with spaces"),
        (read_tagged, "a/X b/X c/X\nd\n", "line 2: 'd' is not a word"),
        (read_tagged, "", "is empty"),
        (read_fasttext, "__label__a __label__b text\n", "line 1 has 2 labels"),
        (read_fasttext, "text\n", "line 1 has 0 labels"),
        (read_labelled_lines, "good film\nalone\n", "line 2"),
    ],
)
def test_refusals(write, read, text, message):
    with pytest.raises(ValueError, match=message):
        read(write(text))


def test_real_files(corpus):
    X, y = read_labelled_lines(corpus("trec/train_5500.label"), encoding="latin-1")
    assert (len(X), len(set(y))) == (5452, 50)
