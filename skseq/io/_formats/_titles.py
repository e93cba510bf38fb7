"""Column titles: the usual ones for each role, and finding a column by title or number."""

import re
from collections.abc import Iterable, Sequence

from ..._utils import TextFile

type Column = str | int | None
#: The usual titles of a role, in groups. One of an earlier group is preferred.
type Titles = list[set[str]]


_PUNCTUATION = re.compile(r"[\s_#.:-]+")


def _plain(title: str) -> str:
    """The same for "NER_Tags" and "ner tag"."""
    return _PUNCTUATION.sub("", title).casefold().removesuffix("s")


def _groups(*groups: str) -> Titles:
    return [set(map(_plain, group.split())) for group in groups]


TEXT = _groups(
    "text",
    "sentence review content message 文本 内容",
    "utterance query question tweet comment body 句子 评论 问题 正文",
    "title headline 标题",
)
LABEL = _groups(
    "label",
    "category class intent target 标签 类别",
    "topic sentiment choice accept 分类 意图",
)
WORD = _groups("word token form char character 词 字 词语", "text")
TAG = _groups(
    "label tag ner ne nertag entity 标签", "upos", "pos postag chunk chunktag"
)
SENTENCE = _groups(
    "sentenceid sentid sentenceidx sentenceno 句号 句子编号", "sentence sent"
)
DOCUMENT = _groups("docid documentid doc document")
ID = _groups("id index idx 编号 序号")


def columns_titled(cells: Iterable[str], titles: Titles | str) -> list[int]:
    """The positions of a given title, or of those in the most preferred group."""
    if isinstance(titles, str):
        wanted = titles.strip().casefold()
        return [j for j, cell in enumerate(cells) if cell.strip().casefold() == wanted]
    plain = list(map(_plain, cells))
    found = ([j for j, p in enumerate(plain) if p in group] for group in titles)
    return next(filter(None, found), [])


def count_titles(cells: Sequence[str], *roles: Titles | Column) -> int:
    """How many of these roles, or given titles, have a cell of their own."""
    found = (columns_titled(cells, r) for r in roles if isinstance(r, list | str))
    return len({positions[0] for positions in found if positions})


def find_column(
    file: TextFile,
    option: str,
    given: Column,
    titles: Sequence[str],
    width: int,
    usual: Titles | None = None,
) -> int | None:
    """The position that an option gives, or else that of a usual title, if there is one."""
    if isinstance(given, str) or given is None:
        found = columns_titled(titles, (usual or []) if given is None else given)
        if len(found) > 1:
            raise ValueError(
                f"{file} has the columns {[titles[j] for j in found]}. Choose one, as in "
                f"{option}={titles[found[0]].strip()!r} or {option}={found[0]}."
            )
        if found or given is None:
            return found[0] if found else None
    elif hasattr(given, "__index__") and -width <= given < width:
        return int(given) % width
    named = f", titled {list(titles)[:20]}" if titles else ""
    raise ValueError(
        f"{option} is {given!r}, but {file} has columns 0 to {width - 1}{named}."
    )


def describe(titles: Sequence[str], **columns: int | None) -> str:
    """As in "text in column 'review', label in column 0"."""
    return ", ".join(
        f"{role} in column {(titles[j].strip() or j) if titles else j!r}"
        for role, j in columns.items()
        if j is not None
    )
