"""Synthetic corpora for examples, and downloads of openly licensed ones.

Downloads are pinned to a commit and a checksum. They are kept in the folder that the
environment variable ``SKSEQ_DATA`` names, or else in the user's cache folder.
``SKSEQ_MIRROR`` can name a server to use in place of ``raw.githubusercontent.com``.
"""

from ._dates import make_dates
from ._fetch import (
    fetch_banking77,
    fetch_ud_chinese_gsdsimp,
    fetch_ud_english_ewt,
    fetch_uner_chinese_gsdsimp,
    fetch_wnut17,
)
from ._forms import make_forms
from ._messages import make_messages
from ._synthetic import make_ner, make_pos, make_segmentation

__all__ = [
    "fetch_banking77",
    "fetch_ud_chinese_gsdsimp",
    "fetch_ud_english_ewt",
    "fetch_uner_chinese_gsdsimp",
    "fetch_wnut17",
    "make_dates",
    "make_forms",
    "make_messages",
    "make_ner",
    "make_pos",
    "make_segmentation",
]
