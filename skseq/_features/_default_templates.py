"""The default templates, and the choice among them."""

from typing import Any

from .._data import WORD, Sentences
from ._documents import DOCUMENT_COLUMNS, are_documents, are_forms
from ._templates import BIAS, parse_template

WORDS = """
    word[0] word.longshape[0]
    word.prefix1[0] word.prefix2[0]
    word.suffix1[0] word.suffix2[0] word.suffix3[0]
    word.norm.prefix3[0] word.norm.prefix4[0] word.norm.prefix5[0]
    word.norm.suffix3[0] word.norm.suffix4[0] word.norm.suffix5[0]
    word.norm[-2] word.norm[-1] word.norm[0] word.norm[1] word.norm[2]
    word.shape[-1] word.shape[0] word.shape[1]
    word.norm.suffix3[-1] word.norm.suffix3[1]
    word.norm[-1]|word.norm[0] word.norm[0]|word.norm[1]
    word.shape[-2]|word.shape[-1]|word.shape[0]
    word.shape[-1]|word.shape[0]|word.shape[1]
    word.shape[0]|word.shape[1]|word.shape[2]
    word.shape[-2]|word.norm[-1]|word.shape[0]
    word.shape[0]|word.norm[1]|word.shape[2]
"""

CHARACTERS = """
    word.norm[-2] word.norm[-1] word.norm[0] word.norm[1] word.norm[2]
    word.norm[-2]|word.norm[-1] word.norm[-1]|word.norm[0]
    word.norm[0]|word.norm[1] word.norm[1]|word.norm[2] word.norm[-1]|word.norm[1]
    word.shape[-1] word.shape[0] word.shape[1]
    word.shape[-1]|word.shape[0]|word.shape[1]
"""

#: For samples of several sentences.
DOCUMENTS = """
    mention_case[0]|word.shape[0]
    mention_case[-1]|mention_case[0]|word.shape[0] mention_case[0]|mention_case[1]|word.shape[0]
    mention_before[0] mention_before.norm[0] mention_after[0] mention_after.norm[0]
    mention_before2.norm[0] mention_after2.norm[0]
    mention_before.shape[0]|mention_after.shape[0]|word.shape[0]
    mention_before2.shape[0]|mention_before.norm[0] mention_after.norm[0]|mention_after2.shape[0]
    document_start.norm[0]|word.norm[0] document_start.norm[0]|word.shape[0]
"""

#: For samples whose lines are fields.
FORMS = """
    line_start.norm[0]|word.shape[0]
    line_above.norm[0]|word.shape[0] line_above2.norm[0]|word.shape[0]
"""

#: For a column of parts of speech.
POS = """
    pos[-2] pos[-1] pos[0] pos[1] pos[2]
    pos[-2]|pos[-1] pos[-1]|pos[0] pos[0]|pos[1] pos[1]|pos[2]
    pos[-2]|pos[-1]|pos[0] pos[-1]|pos[0]|pos[1] pos[0]|pos[1]|pos[2]
    word.norm[-1]|pos[0] pos[0]|word.norm[1]
"""

#: For each column whose name starts with "gazetteer".
GAZETTEER = """
    {0}[-1] {0}[0] {0}[1] {0}[0]|word.shape[0] {0}[0]|word.norm[0]
"""


def resolve_templates(templates: Any, sentences: Sentences) -> list[str]:
    """The templates that a ``templates`` parameter means for this training data."""
    if templates is None:
        return []
    if isinstance(templates, str) and templates != "auto":
        raise ValueError(
            f"templates must be 'auto', None or a list, such as [{templates!r}]."
        )
    if not isinstance(templates, str | list | tuple):
        raise TypeError(f"templates must be 'auto', None or a list; got {templates!r}.")
    columns = sentences.columns()
    chosen: list[str] = []
    for template in [templates] if isinstance(templates, str) else templates:
        chosen += _defaults(sentences, columns) if template == "auto" else [template]

    usable = []
    for template in chosen:
        missing = {part.column for part in parse_template(template)} - set(columns)
        if missing & DOCUMENT_COLUMNS and WORD in columns:
            missing -= DOCUMENT_COLUMNS
        if missing - {WORD}:
            raise ValueError(
                f"The template {template!r} reads the column {min(missing - {WORD})!r}, which "
                "no token has. The views are .lower, .norm, .shape and .longshape, "
                "then .prefixN or .suffixN."
            )
        if not missing:
            usable.append(template)
    return list(dict.fromkeys(usable))


def _defaults(sentences: Sentences, columns: list[str]) -> list[str]:
    templates = [BIAS, *CHARACTERS.split()]
    if not sentences.are_characters():
        templates[1:] = (WORDS + DOCUMENTS * are_documents(sentences)).split()
    templates += FORMS.split() * are_forms(sentences)
    for column in columns:
        is_gazetteer = column.startswith("gazetteer") and not set(column) & set("[]|.")
        if (column == "pos" or is_gazetteer) and sentences.holds_text(column):
            group = POS if column == "pos" else GAZETTEER
            templates += [template.format(column) for template in group.split()]
    return templates
