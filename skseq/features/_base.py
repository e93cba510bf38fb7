"""What transformers of sentences have in common."""

from typing import Any

from sklearn.base import BaseEstimator, TransformerMixin


class BaseTokenTransformer(TransformerMixin, BaseEstimator):
    """Takes sentences of tokens, and gives an object array of lists of mappings."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.string = tags.input_tags.dict = True
        return tags
