"""The files that corpora come in: read whole for `skseq.io`, or streamed for the command line."""

from ._annotations import read_jsonl, read_segmented, stream_records
from ._conll import read_conll, write_conll
from ._conllu import read_conllu, stream_conllu
from ._streaming import stream_columns
from ._tables import read_csv, stream_cells
