"""The linear-chain conditional random field."""

import os
from dataclasses import dataclass, fields
from typing import Annotated, Any, Literal, Self

import numpy as np
from sklearn.utils import check_random_state

from .._data import Strings
from .._features import AttributeVectorizer
from .._linear import read_crfsuite_model
from .._utils import NonNegativeFloat, PositiveFloat, PositiveInt, Range, inherit_docs
from ._context import FitContext
from ._linear import LinearTagger
from ._linear_model import CRFsuiteTrainer, LinearModel, LinearTrainer
from ._states import StateSpace

#: CRFsuite's online algorithms, and the parameters that each one reads.
_ONLINE = {
    "l2sgd": "c2 period delta calibration_eta calibration_rate calibration_samples "
    "calibration_candidates calibration_max_trials",
    "ap": "epsilon",
    "pa": "epsilon pa_type c error_sensitive averaging",
    "arow": "epsilon variance gamma",
}
_ANY_ALGORITHM = "min_freq all_possible_states all_possible_transitions max_iterations"


@inherit_docs(
    "c1",
    "c2",
    "templates",
    "embeddings",
    "class_weight",
    "scheme",
    "label_names",
    "warm_start",
    "max_iterations",
)
@dataclass(kw_only=True, repr=False, eq=False)
class CRFTagger(LinearTagger):
    """A linear-chain conditional random field.

    The first tagger to try: more accurate than :class:`MEMMTagger` and
    :class:`HMMTagger`, and fitted in seconds. With ``templates=None, scheme=None`` and
    the same parameters, it is the model that CRFsuite trains, but for the features that CRFsuite
    drops because their values are negative.

    Parameters
    ----------
    algorithm
        The optimiser: L-BFGS, which None also means, or CRFsuite's SGD, averaged perceptron,
        passive-aggressive or AROW. Those four train through sklearn-crfsuite, at its speed, and
        take no sample weights, embeddings, unlabelled tokens or warm start. Each reads only its
        own parameters below, where None is CRFsuite's default.
    calibration_eta
        For "l2sgd": the first learning rate that its search tries.
    calibration_rate
        For "l2sgd": the factor between the rates that it tries.
    calibration_samples
        For "l2sgd": the number of sentences that it tries them on.
    calibration_candidates
        For "l2sgd": the number of good rates that it chooses among.
    calibration_max_trials
        For "l2sgd": the most rates that it tries.
    pa_type
        For "pa": 0 for no slack variable, 1 for PA-I and 2 for PA-II.
    c
        For "pa": the aggressiveness.
    error_sensitive
        For "pa": whether the loss grows with the number of wrong labels.
    averaging
        For "pa": whether to average the weights over all updates.
    variance
        For "arow": the initial variance of each weight.
    gamma
        For "arow": the trade-off between the loss and the change of the weights.
    random_state : int, RandomState or None
        The order in which those four algorithms visit the sentences. None is a fixed
        order, and "lbfgs" uses no randomness.

    See Also
    --------
    MEMMTagger : Trains faster with hundreds of labels.
    BiLSTMCRFTagger : More accurate with pretrained word vectors.
    skseq.compat.CRF : A stand-in for sklearn-crfsuite.

    References
    ----------
    Lafferty, McCallum and Pereira (2001). Conditional random fields: probabilistic models for
    segmenting and labeling sequence data.

    Examples
    --------
    >>> X = [["Ada", "lives", "in", "Paris"], ["Bob", "likes", "New", "York"]]
    >>> y = [["B-PER", "O", "O", "B-LOC"], ["B-PER", "O", "B-LOC", "I-LOC"]]
    >>> tagger = CRFTagger().fit(X, y)
    >>> tagger.predict([["Ada", "likes", "New", "York"]])[0]
    ['B-PER', 'O', 'B-LOC', 'I-LOC']
    >>> [span[:3] for span in tagger.predict_spans([["Ada", "likes", "New", "York"]])[0]]
    [(0, 1, 'PER'), (2, 4, 'LOC')]
    """

    algorithm: Literal["lbfgs", "l2sgd", "ap", "pa", "arow"] | None = "lbfgs"
    calibration_eta: PositiveFloat | None = None
    calibration_rate: PositiveFloat | None = None
    calibration_samples: PositiveInt | None = None
    calibration_candidates: PositiveInt | None = None
    calibration_max_trials: PositiveInt | None = None
    pa_type: Annotated[int, Range(0, 2)] | None = None
    c: NonNegativeFloat | None = None
    error_sensitive: bool | None = None
    averaging: bool | None = None
    variance: PositiveFloat | None = None
    gamma: NonNegativeFloat | None = None
    random_state: Any = None

    def _trainer(self, context: FitContext) -> LinearTrainer:
        common = self._settings()
        if self.algorithm not in _ONLINE:
            return LinearTrainer(self.states_, self.n_threads, common, context)
        settings = {
            name: getattr(self, name) for name in _ONLINE[self.algorithm].split()
        }
        settings |= {name: common[name] for name in _ANY_ALGORITHM.split()}
        settings["all_possible_states"] = settings["all_possible_states"] == 1
        if settings["min_freq"] <= 0:  # or CRFsuite drops what sums to less than zero
            settings["min_freq"] = -1e300
        settings["algorithm"] = self.algorithm
        # C's generator starts from seed 1, so that None repeats CRFsuite's first fit.
        seed = 1
        if self.random_state is not None:
            seed = check_random_state(self.random_state).randint(2**31 - 1)
        return CRFsuiteTrainer(
            self.states_, self.n_threads, settings, context, seed=seed
        )

    @classmethod
    def from_crfsuite(cls, fitted: Any) -> Self:
        """Take over a CRFsuite model, with its predictions and marginals.

        Parameters
        ----------
        fitted : sklearn_crfsuite.CRF, or the path of a CRFsuite model file

        Returns
        -------
        CRFTagger
            Fitted, with ``templates=None, scheme=None`` and the estimator's parameters.
            It reads tokens as sklearn-crfsuite does.
        """
        parameters = {}
        if isinstance(fitted, str | os.PathLike):
            path = fitted
        elif hasattr(fitted, "modelfile"):
            path = fitted.modelfile.name
            own = {field.name for field in fields(cls)}
            parameters = {k: v for k, v in fitted.get_params().items() if k in own}
        else:
            raise TypeError(
                f"Expected a sklearn_crfsuite.CRF or a path; got {fitted!r}."
            )
        if path is None:
            raise ValueError(
                "This sklearn_crfsuite.CRF is not fitted. Call its fit first."
            )

        source = read_crfsuite_model(path)
        states = StateSpace.build(source.labels, None, {})
        weights, attributes = source.weights(
            np.arange(len(source.attributes)), np.arange(len(states)), len(states)
        )
        vectorizer = AttributeVectorizer(
            [], "characters", [], Strings.pack(source.attributes)
        )
        model = LinearModel(vectorizer.select(attributes), weights, states)
        return fitted_crf(cls(templates=None, scheme=None, **parameters), model, np.nan)


def fitted_crf[CRF: CRFTagger](tagger: CRF, model: LinearModel, loss: float) -> CRF:
    """A new tagger, given a model that was trained elsewhere."""
    tagger._set_labels(model.states)
    tagger._set_model(model, loss)
    return tagger
