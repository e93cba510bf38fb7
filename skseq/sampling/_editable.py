"""Applying edits to texts and to tagged sentences."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate, pairwise
from operator import itemgetter
from typing import Any

import numpy as np

from .._data import (
    LINE_BREAK,
    WORD,
    Sentences,
    check_classes,
    check_labels,
    check_sentences,
    check_texts,
    list_rows,
    locate_tokens,
    split_ragged,
    split_texts,
)
from ..spans import spans_to_tags, tags_to_spans
from ..spans._tags import (
    OUTSIDE,
    LabelNames,
    Triple,
    likely_names,
    name_labels,
    resolve_scheme,
)
from ._edits import Edits, Site, dictionary_sites, mention_options


def _tokens(option: Any, by_character: bool) -> list[Any]:
    if not isinstance(option, str):
        return option
    return list("".join(option.split())) if by_character else option.split()


def _splice(items: Sequence[Any], edits: Edits) -> list[Any]:
    """The items, with each edit's list in place of its range."""
    spliced: list[Any] = []
    done = 0
    for start, stop, new in edits:
        spliced += items[done:start]
        spliced += new
        done = stop
    spliced += items[done:]
    return spliced


def _moved(spans: list[Triple], edits: Edits) -> list[Triple]:
    """The spans after `_splice`. An edge moves with each edit that stops at or before it."""
    stops = [stop for _, stop, _ in edits]
    shifts = [0, *accumulate(len(new) - (stop - start) for start, stop, new in edits)]
    return [
        (a + shifts[bisect_right(stops, a)], b + shifts[bisect_right(stops, b)], label)
        for a, b, label in spans
    ]


def _edit_text(text: str, extents: list[list[int]], edits: Edits) -> str:
    """A dropped token takes the white space after it along, if there is some before it too."""
    after: list[str] = []  # the rest of the new text, last piece first; none is empty
    done = len(text)
    for first, stop, option in reversed(edits):
        start, end = extents[first][0], extents[stop - 1][1]
        if end < done:
            after.append(text[end:done])
        if option:
            after.append(option)
        elif not start or text[start - 1].isspace():
            while after and after[-1].isspace():
                after.pop()
            if after:
                after[-1] = after[-1].lstrip()
        elif after and (seam := text[start - 1] + after[-1][0]).isascii():
            after += [" "] * seam.isalnum()  # or the words around a hyphen would join
        done = start
    return "".join([text[:done], *reversed(after)]).strip()


class EditableTexts:
    """Strings keep their spacing, and lists of tokens stay lists."""

    def __init__(self, X: Any, y: Any) -> None:
        self.samples = check_texts(X)
        self.labels = check_classes(y, len(self.samples))[1]
        self.words = split_texts(self.samples)
        self._by_character = self.words.are_characters()
        located = locate_tokens([t if isinstance(t, str) else "" for t in self.samples])
        self._extents = split_ragged(located.spans.tolist(), located.offsets)

    def swaps(
        self, dictionaries: Mapping[str, Any], probability: float
    ) -> list[list[Site]]:
        """For each text, its mentions."""
        if not dictionaries:
            return [[] for _ in self.samples]
        return dictionary_sites(self.words, dictionaries, probability)

    def may_replace(self, s: int, site: Site) -> bool:
        """Any part of a text may be replaced."""
        return True

    def droppable(self, s: int) -> Iterable[int]:
        """Any token."""
        return range(self.words.offsets[s + 1] - self.words.offsets[s])

    def apply(self, s: int, edits: Edits) -> tuple[Any, Any]:
        """The changed text, and its label."""
        if isinstance(text := self.samples[s], str):
            return _edit_text(text, self._extents[s], edits), self.labels[s]
        new = [(a, b, _tokens(option, self._by_character)) for a, b, option in edits]
        return _splice(text, new), self.labels[s]


class EditableSentences:
    """Labels move with their tokens, and span tags are rewritten."""

    def __init__(self, X: Any, y: Any, label_names: LabelNames) -> None:
        sentences = check_sentences(X)
        sentences.require({WORD}, "Augmenter reads")
        given = check_labels(y, like=("X", sentences.offsets))
        names = likely_names(given, label_names)
        tags = name_labels(given, names)
        self.samples = split_ragged(sentences.tokens(), sentences.offsets)
        self.labels = [row if row is None else list(row) for row in list_rows(y, "y")]
        self.words = Sentences(sentences.column(WORD), sentences.offsets)
        self._by_character = self.words.are_characters()
        self._scheme = resolve_scheme(tags, "auto")
        by_token = np.array([*tags.values, None], object)[tags.codes].tolist()
        self._tags = split_ragged(by_token, tags.offsets)
        self._label_of = {tag: label for label, tag in names.items()}
        are_strings = all(isinstance(value, str) for value in given.values)
        self._has_fixed_tags = bool(self._label_of) and not are_strings
        #: None where the spans are not known.
        self._spans = [
            tags_to_spans(row) if self._scheme and None not in row else None
            for row in self._tags
        ]

    def swaps(
        self, dictionaries: Mapping[str, Any], probability: float
    ) -> list[list[Site]]:
        """For each sentence, its spans. Each may become any distinct mention of its type."""
        found: dict[str, dict[Any, Any]] = defaultdict(dict)
        words = split_ragged(self.words.tokens(), self.words.offsets)
        for tokens, row, spans in zip(self.samples, words, self._spans, strict=True):
            for start, stop, span_type in spans or ():
                found[span_type][tuple(row[start:stop])] = tokens[start:stop]
        options = mention_options(found, dictionaries)
        return [
            [Site(a, b, options[name], probability) for a, b, name in spans or ()]
            for spans in self._spans
        ]

    def may_replace(self, s: int, site: Site) -> bool:
        """Within one span, or outside all; without known spans, token for token."""
        if (spans := self._spans[s]) is None:
            sizes = {len(_tokens(new, self._by_character)) for new in site.options}
            return sizes == {site.stop - site.start}
        first = bisect_right(spans, site.start, key=itemgetter(1))
        edges = (edge for span in spans[first : first + 1] for edge in span[:2])
        return not any(site.start < edge < site.stop for edge in edges)

    def droppable(self, s: int) -> Iterable[int]:
        """Tokens outside spans, except the one that separates two. Without a scheme, any.

        A document's line breaks stay.
        """
        tags, spans = self._tags[s], self._spans[s]
        if spans is None and (self._scheme or None in tags):
            return ()
        separators = {left[1] for left, _ in pairwise(spans or [])}
        words = self.words.part(s, s + 1).tokens()
        return [
            t
            for t, tag in enumerate(tags)
            if (spans is None or tag == OUTSIDE)
            and t not in separators
            and words[t] != LINE_BREAK
        ]

    def apply(self, s: int, edits: Edits) -> tuple[Any, Any] | None:
        """The changed sentence and labels; None if it would need a tag that has no label."""
        old_tokens, old_tags, spans = self.samples[s], self._tags[s], self._spans[s]
        token_edits, tag_edits = [], []
        for start, stop, option in edits:
            new = _tokens(option, self._by_character)
            sources = [min(start + t, stop - 1) for t in range(len(new))]
            if isinstance(option, str) and not isinstance(old_tokens[start], str):
                pairs = zip(sources, new, strict=True)
                new = [{**old_tokens[t], WORD: word} for t, word in pairs]
            token_edits.append((start, stop, new))
            tag_edits.append((start, stop, [old_tags[t] for t in sources]))
        tokens = _splice(old_tokens, token_edits)
        if spans is None:
            tags = _splice(old_tags, tag_edits)
        else:
            tags = spans_to_tags(
                _moved(spans, token_edits), len(tokens), self._scheme or ""
            )
        if self._has_fixed_tags and set(tags) - {None, *self._label_of}:
            return None
        return tokens, [self._label_of.get(tag, tag) for tag in tags]
