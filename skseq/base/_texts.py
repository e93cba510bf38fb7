"""How texts become tokens."""

from dataclasses import dataclass
from typing import Any

from .._data import (
    Sentences,
    Text,
    check_texts,
    check_tokenizer,
    has_token_lists,
    split_texts,
)
from ._column_names import RemembersColumns
from ._sharing import SharesParameters


@dataclass(kw_only=True, repr=False, eq=False)
class TextParameters(SharesParameters, RemembersColumns):
    """For the estimators that read whole texts.

    Parameters
    ----------
    tokenizer : "char", "jieba", re.Pattern, fitted WordSegmenter, function or None
        Splits a string into tokens. With None, runs of letters and digits stay whole,
        while punctuation and each Chinese character stand alone. With "char", every
        character stands alone. With a compiled pattern, each non-empty match is a token.

    Attributes
    ----------
    feature_names_in_ : ndarray of str
        The names of the columns, after a fit on a table. A table with others is then refused.
    """

    tokenizer: Any = None

    _shared = ("tokenizer",)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.input_tags.two_d_array = False
        tags.input_tags.one_d_array = tags.input_tags.string = True
        return tags

    def _learn_texts(self, X: Any) -> list[Text]:
        """The training texts. Notes whether they are lists of tokens."""
        check_tokenizer(self.tokenizer)
        texts = check_texts(X)
        self._learn_columns(X)
        self._token_lists_ = has_token_lists(texts)
        return texts

    def _check_texts(self, X: Any, name: str = "X") -> list[Text]:
        self._check_columns(X, name)
        return check_texts(X, name, token_lists=self._token_lists_)

    def _split(self, texts: list[Text]) -> Sentences:
        return split_texts(texts, self.tokenizer)
