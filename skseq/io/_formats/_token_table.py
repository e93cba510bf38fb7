"""A column file's tokens as sentences of rows, and the columns that hold words and labels."""

import re
from collections import Counter
from collections.abc import Mapping
from itertools import pairwise

from ..._utils import TextFile
from ._blocks import Blocks
from ._cells import (
    BRACKETS,
    IDENTIFIER,
    are_phrases,
    are_repeated,
    are_tags,
    share,
    span_types,
)
from ._signatures import refuse_other_formats
from ._titles import (
    DOCUMENT,
    SENTENCE,
    TAG,
    WORD,
    Column,
    Titles,
    count_titles,
    describe,
    find_column,
)
from ._token_lines import TokenLines, is_document_start

#: Chunks, which stand beside the entities in CoNLL-2003.
_PHRASE_TYPES = {"NP", "VP", "PP"}
#: Two tags in one cell.
_TAGS = re.compile(r"""(?<![^\s'"])(O|[BI]-\w+)['",]*\s+['"]?(O\b|[BI]-)""")
#: The columns of the words and the entities.
_CONLL_2012 = 3, 10


class TokenTable:
    """The positions of a file's columns, as its titles or first lines show, and its parser."""

    def __init__(
        self,
        file: TextFile,
        labelled: bool,
        word_column: Column = None,
        label_column: Column = None,
        sentence_column: Column = None,
        columns: Mapping[str, int | str] | None = None,
        header: bool | None = None,
        delimiter: str | None = None,
        comments: bool | None = None,
    ) -> None:
        if not isinstance(columns, Mapping | None):
            raise TypeError(
                f"columns must map names to columns, as in {{'pos': 1}}; got {columns!r}."
            )
        if word_column is None:
            refuse_other_formats(file)
        extra, label_column = dict(columns or {}), label_column if labelled else None
        given = word_column, label_column, sentence_column, *extra.values()
        self.file, self.lines = (
            file,
            TokenLines(file, given, header, delimiter, comments),
        )
        self.titles, self.width = self.lines.titles, self.lines.width
        self.sentence = self._find("sentence_column", sentence_column, SENTENCE)
        self.document = self._find("columns", None, DOCUMENT)
        self._needed: list[int] = []
        self.parse(self.lines.head, 1, head := Blocks())
        self._head = head.sentences
        if labelled and not self._head:
            raise ValueError(f"{file} holds no tokens.")
        if labelled and self.width == 1:
            raise ValueError(
                f"{file} has one column, but needs a token and a label on each line, with "
                "tabs or spaces between them. For commas, pass delimiter=','."
            )
        self.extra = {name: self._find(name, j) or 0 for name, j in extra.items()}
        word = self._find("word_column", word_column, WORD)
        label = self._find("label_column", label_column, TAG) if labelled else None
        if self.width > 11 and all(
            map(BRACKETS.fullmatch, self._column(_CONLL_2012[1]))
        ):
            word = _CONLL_2012[0] if word is None else word
            label = _CONLL_2012[1] if label is None and labelled else label
        if word is None or word_column is None:
            word = self._find_words(word, labelled)
        self.word = word
        self.label = self._find_labels(header) if labelled and label is None else label
        self._check_units(word_column is None)
        for name, j in {"word_column": self.word, **self.extra}.items():
            if self.label is not None and (j - self.label) % self.width == 0:
                raise ValueError(
                    f"{name} is the label column, which would give y away."
                )
        self._needed = [self.word, self.word if self.label is None else self.label]
        file.layout = describe(
            self.titles, words=self.word, labels=self.label, sentences=self.sentence
        )

    def _find(
        self, option: str, given: Column, usual: Titles | None = None
    ) -> int | None:
        width = self.width if self.titles else min(self.lines.widths, default=1)
        is_from_end = isinstance(given, int) and given < 0 and width != self.width
        found = find_column(self.file, option, given, self.titles, self.width, usual)
        # Where the width varies, a negative position stays one.
        return given if is_from_end and isinstance(given, int) else found

    def _column(self, j: int) -> list[str]:
        return [row[j] for rows in self._head for row in rows if j < len(row)]

    def _find_words(self, titled: int | None, labelled: bool) -> int:
        """The titled column, or else the first that does not number tokens or sentences."""
        last = max(self.width - 1 - labelled, 0) if titled is None else titled
        for j in sorted(set(range(last)) - {self.sentence, self.document}):
            numeric = share(IDENTIFIER.fullmatch, list(filter(None, self._column(j))))
            if numeric <= 0.6 or (titled and self.sentence is not None):
                if titled is None:
                    return j
                continue
            if self.width == 10 and titled is None:
                raise ValueError(
                    f"{self.file} looks like CoNLL-U. Use read_conllu, or pass word_column= "
                    "and label_column=."
                )
            sentences = ([row[j] for row in rows] for rows in self._head)
            if numeric < 1 or not all(map(_rise_or_stay, sentences)):
                raise ValueError(
                    f"Column {j} of {self.file} holds numbers. Pass sentence_column={j} if "
                    "they number the sentences, and otherwise word_column=."
                )
        return last

    def _find_labels(self, header: bool | None) -> int:
        """The last column, unless another is as likely to be meant."""
        last = self.width - 1
        if len(self.lines.widths) > 1 and not self.titles:
            raise ValueError(
                f"The lines of {self.file} have {sorted(self.lines.widths)} columns. "
                "Complete them, or pass label_column=."
            )
        first, *others = labels = self._column(last)
        is_odd = count_titles([first], TAG) or (
            are_tags(others) and not are_tags([first])
        )
        is_odd = is_odd or (
            count_titles(self._head[0][0], WORD[:1]) and are_repeated(others)
        )
        if is_odd and first not in others and not self.titles and header is None:
            raise ValueError(
                f"The first row of {self.file}, {self._head[0][0]}, may hold titles or a "
                "token. Pass header=True or header=False."
            )
        for j in sorted(set(range(last)) - set(self.extra.values())):
            cells = self._column(j)
            if len(set(cells)) < 2 or not are_tags(cells):
                continue
            types = span_types(cells)
            if not are_tags(labels) or (types and types.isdisjoint(_PHRASE_TYPES)):
                words = " and word_column=" if j == self.word else ""
                raise ValueError(
                    f"Column {j} of {self.file} holds span tags. Pass label_column={j}{words} "
                    "for those, or label_column=-1 for the last column."
                )
        if len(set(labels)) > max(50, len(set(self._column(self.word))) / 2):
            raise ValueError(
                f"The last column of {self.file} has about as many values as there are words, "
                f"such as {first!r}. Pass label_column=, with -1 if these are the labels."
            )
        return last

    def _check_units(self, is_word_column_open: bool) -> None:
        """Refuse rows that are no tokens, and sentences that are in pieces."""
        words = self._column(self.word)
        labels = [] if self.label is None else self._column(self.label)
        if share(_TAGS.search, labels) > 0.5:
            raise ValueError(
                f"{self.file} has a whole sentence's tags in one cell, as in {labels[0][:60]!r}. "
                "Write a token on each line, or JSON Lines with lists of tokens and tags."
            )
        if is_word_column_open and are_phrases(words) and not are_tags(labels):
            raise ValueError(
                f"{self.file} has a text on each line, such as {words[0][:60]!r}, and not a "
                "token. For a classifier, use read_csv. If these are tokens, pass "
                f"word_column={self.word}."
            )
        if self.sentence is not None and self.document is None:
            ids = [rows[0][self.sentence] for rows in self._head]
            if len(set(ids)) < len(ids) and len(words) < 2 * len(ids):
                raise ValueError(
                    f"The rows of a sentence lie apart in {self.file}. Sort them by sentence, "
                    "with the tokens in their order."
                )

    def parse(self, lines: list[str], first: int, blocks: Blocks) -> None:
        """Add these lines, numbered from `first`, to the blocks."""
        # Most lines come many times, and are split once.
        rows = {line: self.lines.split(line) for line in set(lines)}
        plain = {
            line: blocks.interned(row)
            for line, row in rows.items()
            if self.sentence is None
            and self.document is None
            and self._is_plain(line, row)
        }
        varies, start = self.lines.fits([""] * (self.width + 1)), self.lines.start
        for number, line in enumerate(lines, first):
            if number <= start:
                continue
            if line in plain and not varies:
                blocks.add(plain[line])
            elif not (row := rows[line]):
                if self.sentence is None:
                    blocks.close()
            elif is_document_start(line) or row == self.titles:
                blocks.close(line.lstrip('"'))
            elif line[0] == "#" and self._is_comment(number, line, row, blocks):
                blocks.note(line)
            else:
                self._add(number, line, row, blocks)

    def _is_plain(self, line: str, row: list[str]) -> bool:
        is_whole = len(row) == self.width and all(row) and row != self.titles
        return is_whole and line[0] != "#" and not is_document_start(line)

    def _is_comment(
        self, number: int, line: str, row: list[str], blocks: Blocks
    ) -> bool:
        if (is_comment := self.lines.is_comment(line, row, blocks.is_open)) is None:
            raise ValueError(
                f"{self.file.at(number)}: {line[:60]!r} may be a comment or the token '#'. "
                "Pass comments=True or comments=False."
            )
        return is_comment

    def _add(self, number: int, line: str, row: list[str], blocks: Blocks) -> None:
        width = len(blocks.sentences[-1][0]) if blocks.is_open else self.width
        if self.titles:
            row = row + [""] * (width - len(row))
        fits = len(row) == width or (not blocks.is_open and self.lines.fits(row))
        if not fits or not all(j < len(row) and row[j] for j in self._needed):
            raise self._width_error(number, line, sum(map(bool, row)), width)
        if self.document is not None:
            blocks.follow("document", row[self.document])
        if self.sentence is not None:
            blocks.follow("sentence", row[self.sentence])
        blocks.add(blocks.interned(row))

    def _width_error(
        self, number: int, line: str, found: int, width: int
    ) -> ValueError:
        widths: Counter[int] = self.lines.widths
        if len(widths) > 3 and 2 * widths[self.width] < widths.total():
            return ValueError(
                f"{self.file} has a text on each line, such as {line[:60]!r}, and not a token. "
                "Use read_csv, read_labelled_lines or read_segmented."
            )
        return ValueError(
            f"{self.file.at(number)}: {line[:60]!r} has {found} column(s) where the others "
            f"have {width}. Complete the line, or start it with '# ' if it is a title or a note."
        )


def _rise_or_stay(cells: list[str]) -> bool:
    """As within one sentence the tokens' numbers do, or the sentence's own."""
    numbers = (list(map(int, re.findall(r"\d+", cell))) for cell in cells)
    return len(set(cells) - {""}) <= 1 or all(a < b for a, b in pairwise(numbers))
