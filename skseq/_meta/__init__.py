"""Tools that take any estimator: unwrapping, out-of-fold predictions and partitions."""

from ._folds import any_in_sample, deal, fit_folds, judge, require_probabilities
from ._partitions import predict_partitions
from ._samples import (
    are_pairs,
    are_sequences,
    given_labels,
    join_words,
    like,
    lineage_of,
    read_words,
    sentence_words,
    strata_of,
)
from ._wrappers import (
    fit_through,
    given_to,
    innermost,
    predict_nbest,
    predict_spans,
    unwrap,
)
