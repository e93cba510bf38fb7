"""The model file: a zip archive of one JSON manifest and NumPy arrays.

`_table` says what is stored of skseq's own classes, `_builtins` how standard values are stored,
and `_trust` which other code a file may name. `_writer` turns a model into the `_nodes` of a
manifest, and `_reader` checks them and rebuilds the model. `_format1` migrates the older format.
"""

from ._archive import Archive, read_archive
from ._trust import NeedsTrust
