"""A replacement for sklearn-crfsuite: ``from skseq.compat import CRF``."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Literal, Self

from ._data import Sentences, ragged
from ._features import AttributeVectorizer
from ._utils import Array, inherit_docs
from .taggers import CRFTagger

__all__ = ["CRF"]

type _LineSearch = Literal["MoreThuente", "Backtracking", "StrongBacktracking"]


@inherit_docs("algorithm", "c1", "c2", "max_iterations", "all_possible_transitions")
@dataclass(repr=False, eq=False)
class CRF(CRFTagger):
    """:class:`~skseq.taggers.CRFTagger` with the API and defaults of ``sklearn_crfsuite.CRF``.

    Its parameters default to None, which means CRFsuite's defaults. A token is a
    mapping, a list of attribute names, or a string, whose characters are its attributes.
    No template or scheme is applied, ``score`` is token accuracy, and stopping at
    `max_iterations` gives no warning. :doc:`/crfsuite` lists what differs.

    Parameters
    ----------
    max_iterations : int or None
        The limit on iterations, which gives no warning. None is CRFsuite's default.
    scheme : str or None
        None treats the labels as plain classes, as CRFsuite does. With "auto" or a scheme such as
        "IOB2", no illegal sequence is predicted and ``score`` is span F1.
    templates : "auto", list of str or None
        None uses only the tokens' own features, as CRFsuite does. For other values and the
        defaults that they change, see :class:`~skseq.taggers.CRFTagger`.
    linesearch
        Accepted so that existing code runs. It has no effect, since the line search does not
        change the model that training converges to.
    keep_tempfiles
        Accepted so that existing code runs. No temporary file is kept.
    model_filename : None
        Not supported. Use :func:`skseq.save`, or ``from_crfsuite`` for a CRFsuite file.
    trainer_cls : None
        Not supported. To follow training, use `verbose` and ``history_``.

    Attributes
    ----------
    attributes_ : list of str
        The attributes that have a weight.
    num_attributes_ : int
        The length of ``attributes_``.

    See Also
    --------
    skseq.taggers.CRFTagger : The same model with default features, for new code.

    References
    ----------
    N. Okazaki (2007). CRFsuite: a fast implementation of conditional random fields.

    Examples
    --------
    >>> X = [[{"lower": "ada", "title": True}, {"lower": "sings", "title": False}]]
    >>> crf = CRF(c2=0.1, all_possible_transitions=True).fit(X, [["B-PER", "O"]])
    >>> crf.predict_single(X[0])
    ['B-PER', 'O']
    """

    algorithm: Literal["lbfgs", "l2sgd", "ap", "pa", "arow"] | None = None
    _: KW_ONLY
    scheme: str | None = None
    templates: Any = None
    linesearch: _LineSearch | None = None
    keep_tempfiles: bool | None = False
    model_filename: str | None = None
    trainer_cls: Any = None

    def fit(
        self,
        X: Any,
        y: Any,
        X_dev: Any = None,
        y_dev: Any = None,
        *,
        sample_weight: Any = None,
        X_val: Any = None,
        y_val: Any = None,
    ) -> Self:
        """Learn from labelled sentences.

        As :meth:`skseq.taggers.CRFTagger.fit`, with `X_dev` and `y_dev` as sklearn-crfsuite's
        names for `X_val` and `y_val`.
        """
        if self.model_filename is not None:
            raise ValueError(
                "model_filename is not supported. Write the model with skseq.save, and read "
                "an existing CRFsuite file with CRF.from_crfsuite(path)."
            )
        if self.trainer_cls is not None:
            raise ValueError("trainer_cls is not supported. See verbose and history_.")
        if X_dev is not None or y_dev is not None:
            if X_val is not None or y_val is not None:
                raise ValueError(
                    "Pass X_dev and y_dev, or X_val and y_val, but not both pairs."
                )
            X_val, y_val = X_dev, y_dev
        return super().fit(X, y, sample_weight=sample_weight, X_val=X_val, y_val=y_val)

    def _new_vectorizer(self, sentences: Sentences) -> AttributeVectorizer:
        vectorizer = super()._new_vectorizer(sentences)
        if self.templates is not None:
            return vectorizer
        return replace(vectorizer, strings="characters", required=[])

    def _warn_unconverged(self) -> None:
        """Give no warning: sklearn-crfsuite's users set `max_iterations` to stop early."""

    def predict_single(self, xseq: Any) -> list[Any]:
        """The labels of one sentence."""
        return self.predict([xseq])[0]

    def predict_marginals(self, X: Any) -> Array:
        """For each sentence, a ``{label: probability}`` for each token."""
        marginals = self.predict_proba(X)
        labels = self.classes_.tolist()
        return ragged(
            [dict(zip(labels, row, strict=True)) for row in rows.tolist()]
            for rows in marginals
        )

    def predict_marginals_single(self, xseq: Any) -> list[dict[Any, float]]:
        """A ``{label: probability}`` for each token of one sentence."""
        return self.predict_marginals([xseq])[0]

    @property
    def attributes_(self) -> list[str]:
        """The attributes that have a weight."""
        return self.model_.vectorizer.names.unpack()

    @property
    def num_attributes_(self) -> int:
        """How many attributes have a weight."""
        return len(self.model_.vectorizer.names)
