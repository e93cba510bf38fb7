"""The files that corpora come in: read whole for `skseq.io`, or streamed for the command line."""

from ._blocks import join_documents
from ._brat import read_brat
from ._conll import read_conll, stream_conll
from ._conllu import read_conllu, stream_conllu
from ._detect import certain_format, holds_table, holds_tokens
from ._json import read_jsonl
from ._lines import (
    read_fasttext,
    read_labelled_lines,
    read_segmented,
    read_tagged,
    split_label,
    stream_tagged,
    without_fasttext_labels,
)
from ._records import stream_records
from ._spreadsheets import is_spreadsheet, table_cell
from ._tables import Table, read_csv
from ._token_table import TokenTable
from ._write_conll import write_conll
from ._write_json import write_jsonl
