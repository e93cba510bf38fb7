"""brat's standoff files."""

import re
from pathlib import Path

from ..._utils import StrPath, TextFile, gc_paused, suffix_of
from ...spans._tags import Triple
from ._offsets import Annotated, GivenSpan, locate_spans
from ._spellings import Spellings

_ENTITY = re.compile(r"T\S+\s+(\S+) +(\d+ \d+(?:;\d+ \d+)*)(?:\s(.*))?")
#: Relations, events, attributes, normalisations, notes and equivalences.
_OTHER = re.compile(r"[REAMN#]\S*\s|\*\s")


@gc_paused()
def read_brat(
    path: StrPath, *, encoding: str = "utf-8"
) -> tuple[list[str], list[list[Triple]]]:
    """Read texts and their character spans from brat's pairs of .txt and .ann files.

    A discontinuous entity gives a span for each fragment, unless only white space lies
    between them. Relations, events and attributes are left out.

    Parameters
    ----------
    path : str or path
        A folder, whose files are read in the order of their names; or one file of a pair.
        A .txt file without its .ann file is not annotated, and is left out.
    encoding : str, default="utf-8"

    Returns
    -------
    X : list of str
    y : list of lists of (start, end, label)

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = pathlib.Path(folder, "a.txt").write_text("Ada sings")
    ...     _ = pathlib.Path(folder, "a.ann").write_text("T1\\tPER 0 3\\tAda")
    ...     read_brat(folder)
    (['Ada sings'], [[(0, 3, 'PER')]])
    """
    X, y, spellings = [], [], Spellings()
    for text_path, annotations in _pairs(Path(path)):
        file = TextFile(text_path, encoding)
        X.append("".join(file.exact_chunks()))
        entities = _entities(TextFile(annotations, encoding), spellings)
        y.append(_locate(str(annotations), X[-1], entities, file.has_bom))
    return X, y


def _pairs(path: Path) -> list[tuple[Path, Path]]:
    def stem(file: Path) -> str:
        return re.sub(r"(?i)\.(txt|ann)(\.gz)?$", "", file.name)

    path.stat()  # raises if it is missing
    files = sorted(path.iterdir() if path.is_dir() else path.parent.iterdir())
    files = [f for f in files if (path.is_dir() or stem(f) == stem(path))]
    files = [f for f in files if not f.name.startswith(".")]
    texts = {stem(file): file for file in files if suffix_of(file) == ".txt"}
    annotations = [file for file in files if suffix_of(file) == ".ann"]
    for file in annotations:
        if stem(file) not in texts:
            raise ValueError(f"{file} has no {stem(file)}.txt beside it.")
    if not annotations:
        folders = [file.name for file in files if file.is_dir()]
        advice = f" Name one of its folders: {folders[:10]}." if folders else ""
        raise ValueError(f"{path} has no .ann file.{advice}")
    return [(texts[stem(file)], file) for file in annotations]


def _entities(file: TextFile, spellings: Spellings) -> list[list[GivenSpan]]:
    """The fragments of each entity."""
    entities = []
    for number, line in enumerate(file.lines(), 1):
        if match := _ENTITY.fullmatch(line.strip()):
            label, quoted, fragments = (
                spellings.check(match[1], file.at(number)),
                match[3],
                [],
            )
            pairs = [tuple(map(int, pair.split())) for pair in match[2].split(";")]
            position = 0
            for start, end in pairs:
                # brat quotes the fragments with a space between them.
                own = quoted and quoted[position : position + end - start]
                fragments.append(
                    GivenSpan(start, end, label, own if pairs[1:] else quoted)
                )
                position += end - start + 1
            entities.append(fragments)
        elif line.strip() and not _OTHER.match(line):
            raise ValueError(
                f"{file.at(number)}: {line[:60]!r} is not like 'T1\\tPER 0 3\\tAda'."
            )
    return entities


def _locate(
    where: str, text: str, entities: list[list[GivenSpan]], has_bom: bool
) -> list[Triple]:
    fragments = [fragment for entity in entities for fragment in entity]
    try:
        (found,) = locate_spans(
            [Annotated(where, text, fragments)], inclusive_end=False
        )
    except ValueError:
        if not has_bom:
            raise
        # brat counts a byte-order mark.
        (found,) = locate_spans([Annotated(where, f"\ufeff{text}", fragments)])
        found = [(max(start - 1, 0), end - 1, label) for start, end, label in found]
    spans, remaining = list[Triple](), iter(found)
    for entity in entities:
        spans.append(next(remaining))
        for _ in entity[1:]:
            start, end, label = next(remaining)
            if text[spans[-1][1] : start].isspace():
                start = spans.pop()[0]
            spans.append((start, end, label))
    return sorted(spans)
