"""Plots in scikit-learn's style. Each has ``ax_`` and ``figure_`` once it is plotted."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._meta import innermost
from .._utils import Array
from ..metrics import span_confusion_matrix
from ..spans._tags import LabelNames
from ._drawing import axes_for, draw_table


def _fitted_attribute(estimator: Any, attribute: str) -> Any:
    check_is_fitted(estimator)
    inner = innermost(estimator, follow="tagger_")
    if not hasattr(inner, attribute):
        raise TypeError(
            f"This display needs {attribute}, which {inner!r} does not have."
        )
    return getattr(inner, attribute)


@dataclass(eq=False, repr=False)
class TransitionDisplay:
    """A tagger's scores for one state following another. Grey is forbidden, or has no weight.

    Parameters
    ----------
    transitions : dict
        As a tagger's ``transition_features_``.

    Examples
    --------
    >>> from skseq.datasets import make_ner
    >>> from skseq.taggers import CRFTagger
    >>> tagger = CRFTagger().fit(*make_ner(100, random_state=0))
    >>> TransitionDisplay.from_estimator(tagger).ax_.get_xlabel()
    'Next state'
    """

    transitions: dict[tuple[Any, Any], float]

    @classmethod
    def from_estimator(cls, estimator: Any, *, ax: Any = None) -> Self:
        """Plot the transitions of a fitted tagger, Pipeline, search or extractor."""
        return cls(_fitted_attribute(estimator, "transition_features_")).plot(ax=ax)

    def plot(self, *, ax: Any = None) -> Self:
        """Draw on these axes, or in a new figure."""
        if not self.transitions:
            raise ValueError("This tagger scores no transitions, as with crf=False.")
        # Group the states by span type.
        states = sorted(
            {state for pair in self.transitions for state in pair},
            key=lambda state: (str(state).partition("-")[2].split(" (")[0], state),
        )
        values = np.array(
            [[self.transitions.get((a, b), np.nan) for b in states] for a in states]
        )
        limit = np.nanmax(np.abs(values))
        colours = {"cmap": "RdBu", "vmin": -limit, "vmax": limit}
        self.ax_ = draw_table(ax, values, states, states, ".1f", **colours)
        self.ax_.set(xlabel="Next state", ylabel="State", facecolor="0.85")
        self.figure_ = self.ax_.figure
        return self


@dataclass(eq=False, repr=False)
class SpanConfusionDisplay:
    """True span types by predicted ones, with wrong boundaries, missed and spurious spans.

    Parameters
    ----------
    counts, types
        From :func:`~skseq.metrics.span_confusion_matrix`.

    Examples
    --------
    >>> display = SpanConfusionDisplay.from_predictions([["B-PER", "O"]], [["O", "B-PER"]])
    >>> display.counts.tolist()
    [[0, 0, 1], [1, 0, 0]]
    """

    counts: Array
    types: list[str]

    @classmethod
    def from_estimator(cls, estimator: Any, X: Any, y: Any, *, ax: Any = None) -> Self:
        """Plot the mistakes of a fitted tagger, Pipeline, search or SpanExtractor."""
        predicted, last = estimator.predict(X), innermost(estimator)
        scheme = getattr(last, "scheme_", None) or "auto"
        names = getattr(last, "label_names", None)
        return cls.from_predictions(
            y, predicted, scheme=scheme, label_names=names, ax=ax
        )

    @classmethod
    def from_predictions(
        cls,
        y_true: Any,
        y_pred: Any,
        *,
        scheme: str = "auto",
        label_names: LabelNames = None,
        ax: Any = None,
    ) -> Self:
        """Plot the mistakes in these tags or spans."""
        counts, types = span_confusion_matrix(
            y_true, y_pred, scheme=scheme, label_names=label_names
        )
        return cls(counts, types).plot(ax=ax)

    def plot(self, *, ax: Any = None) -> Self:
        """Draw on these axes, or in a new figure. The largest mistake sets the colours."""
        values, diagonal = self.counts.astype(float), np.arange(len(self.types))
        values[-1, -2:] = np.nan
        mistakes = self.counts.copy()
        mistakes[diagonal, diagonal] = 0
        rows = [*self.types, "(spurious)"]
        columns = [*self.types, "(boundary)", "(missed)"]
        colours = {"cmap": "Blues", "vmin": 0, "vmax": 1.5 * mistakes.max() + 1}
        self.ax_ = draw_table(ax, values, rows, columns, ".0f", **colours)
        self.ax_.set(xlabel="Predicted", ylabel="True")
        self.figure_ = self.ax_.figure
        return self


@dataclass(eq=False, repr=False)
class HistoryDisplay:
    """The loss of each iteration of a fit, and its validation score if it had one.

    Parameters
    ----------
    history : list of dict
        As an estimator's ``history_``.

    Examples
    --------
    >>> from skseq.datasets import make_ner
    >>> from skseq.taggers import CRFTagger
    >>> tagger = CRFTagger().fit(*make_ner(100, random_state=0))
    >>> len(HistoryDisplay.from_estimator(tagger).ax_.lines[0].get_xdata()) == tagger.n_iter_
    True
    """

    history: list[dict[str, float]]

    @classmethod
    def from_estimator(cls, estimator: Any, *, ax: Any = None) -> Self:
        """Plot the history of a fitted estimator, Pipeline, search or extractor."""
        return cls(_fitted_attribute(estimator, "history_")).plot(ax=ax)

    def plot(self, *, ax: Any = None) -> Self:
        """Draw on these axes, or in a new figure."""
        self.ax_ = axes_for(ax, (6, 3.5))
        self.figure_ = self.ax_.figure
        self.ax_.set_xlabel("Iteration")
        self.ax_.locator_params("x", integer=True)
        curves = ("loss", "Loss", "C0"), ("val_score", "Validation score", "C1")
        for key, title, colour in curves:
            points = [
                (row["iteration"], row[key]) for row in self.history if key in row
            ]
            if points:
                axes = self.ax_ if key == "loss" else self.ax_.twinx()
                axes.plot(*zip(*points, strict=True), ".-", color=colour)
                axes.set_ylabel(title, color=colour)
        return self
