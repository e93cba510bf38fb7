"""Steps that put texts into the forms that imbalanced-learn's samplers take."""

from dataclasses import dataclass
from typing import Any, Self

from sklearn import get_config
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.utils.validation import check_is_fitted

from .._data import Marked, check_texts, marked_table, ragged
from .._utils import Array, inherit_docs
from ..base import RemembersColumns


class _TextTransformer(TransformerMixin, BaseEstimator):
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.one_d_array = tags.input_tags.string = True
        return tags


@inherit_docs()
class TextColumn(RemembersColumns, _TextTransformer):
    """Turn a list of texts into the column that imbalanced-learn's random samplers take.

    Attributes
    ----------
    feature_names_in_ : ndarray of str
        The column's name, after a fit on a table. A table with another is then refused.

    See Also
    --------
    TextEmbedder : Gives vectors for SMOTE and other distance-based samplers.
    skseq.sampling.SequenceSampler : Runs a random sampler on sentences with tags.

    Examples
    --------
    >>> TextColumn().fit_transform(["so dull", "fine"]).tolist()
    [['so dull'], ['fine']]
    """

    # It also works without a fit.
    _columns_ = None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        """Note the column's name, if `X` is a table."""
        self._learn_columns(X)
        return self

    def transform(self, X: Any) -> Any:
        """The texts, as an object array of shape (n_texts, 1)."""
        self._check_columns(X)
        texts = check_texts(X, token_lists=True)
        config = getattr(self, "_sklearn_output_config", {})
        output = config.get("transform", get_config()["transform_output"])
        if output != "default" and any(isinstance(text, Marked) for text in texts):
            # The table that set_output would make has plain strings.
            return marked_table(output, self.get_feature_names_out()[0], texts)
        return ragged(texts)[:, None]

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The column's name."""
        return ragged(["text"])


@inherit_docs()
@dataclass(repr=False, eq=False)
class TextEmbedder(_TextTransformer):
    """Train a classifier, and give its text vectors, in which distances mean something.

    It goes before SMOTE or any other sampler that measures distances, and a classifier of
    numbers goes after. The classifier is trained within each fold, so nothing leaks.

    Parameters
    ----------
    estimator : neural classifier
        The model to train, such as :class:`~skseq.classifiers.CNNClassifier`.

    Attributes
    ----------
    estimator_ : neural classifier
        The fitted clone.

    See Also
    --------
    TextColumn : Enough for the random samplers, which measure no distances.

    Examples
    --------
    >>> from skseq.classifiers import CNNClassifier
    >>> embedder = TextEmbedder(CNNClassifier(n_filters=10))
    >>> embedder.fit_transform(["so dull", "fine"], ["bad", "good"]).shape
    (2, 40)
    """

    estimator: Any = None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def fit(self, X: Any, y: Any, **parameters: Any) -> Self:
        """Fit a clone of the classifier, which also gets `parameters`."""
        if not hasattr(self.estimator, "transform"):
            raise TypeError(
                "TextEmbedder needs a classifier that has transform, as in "
                f"TextEmbedder(CNNClassifier()); got {self.estimator!r}."
            )
        self.estimator_ = clone(self.estimator).fit(X, y, **parameters)
        return self

    def transform(self, X: Any) -> Array:
        """The vector of each text."""
        check_is_fitted(self)
        return self.estimator_.transform(X)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The classifier's names for the vectors' columns."""
        check_is_fitted(self)
        return self.estimator_.get_feature_names_out()
