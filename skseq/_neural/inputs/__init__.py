"""From samples to batches of arrays, without torch.

A *vocabulary* looks a data set up once, and is what a saved model holds beside its weights. A
`Collator` then does all the index arithmetic for a batch, for torch and for onnxruntime alike.
"""

from ._batch import (
    Bags,
    Batch,
    FilterWindows,
    FlatWindows,
    PaddedWindows,
    PieceBatch,
    Runs,
    SourceBatch,
    Spellings,
    UnitBatch,
    WindowEnds,
    WordBatch,
    graph_inputs,
    map_arrays,
    name_inputs,
)
from ._collate import (
    Backend,
    Collator,
    Inputs,
    Samples,
    Vocabulary,
    collate_rows,
    collate_sources,
    collate_units,
    new_word_inputs,
)
from ._pieces import BERT_INPUTS, SEPARATOR, BertVocabulary, PairTemplate, inert_config
from ._units import BOUNDARY, HEX_DIGITS, MAX_UNITS, Stream, UnitVocabulary
from ._windows import MIN_ROUNDED_ROWS, round_rows
from ._words import AttributeVocabulary, WordVocabulary
