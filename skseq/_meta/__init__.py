"""Tools that take any estimator: unwrapping, out-of-fold predictions and partitions."""

from ._folds import fit_folds, require_probabilities, score_labels, stratified_folds
from ._partitions import predict_partitions
from ._samples import (
    any_in_sample,
    are_pairs,
    are_sequences,
    given_labels,
    in_container_of,
    join_words,
    lineage_of,
    sample_words,
    sentence_words,
    strata_of,
)
from ._wrappers import (
    as_input_for,
    fit_wrapped,
    innermost,
    is_extractor,
    predict_nbest,
    predict_spans,
    unwrap,
)
