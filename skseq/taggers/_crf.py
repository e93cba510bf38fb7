"""The linear-chain conditional random field."""

import os
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from sklearn.utils import check_random_state

from .._chain import Loss, crf_loss
from .._data import Strings
from .._features import AttributeVectorizer
from .._linear import Weights, read_crfsuite_model, train_with_crfsuite
from .._utils import Array, Workers, check_choice
from ._linear import Job, LinearModel, LinearTagger
from ._progress import Progress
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


@dataclass(kw_only=True, repr=False, eq=False)
class CRFTagger(LinearTagger):
    """A linear-chain conditional random field.

    The first tagger to try: more accurate than :class:`MEMMTagger` and
    :class:`HMMTagger`, and fitted in seconds. With ``templates=None, scheme=None`` and
    the same parameters, it is the model that CRFsuite trains, but for the features that CRFsuite
    drops because their values are negative.

    It has the parameters and attributes of :class:`LinearTagger` and
    :class:`BaseTagger`, and the following.

    Parameters
    ----------
    algorithm : {"lbfgs", "l2sgd", "ap", "pa", "arow"}, default="lbfgs"
        All but "lbfgs" train through sklearn-crfsuite, at its speed, and take no
        sample weights, embeddings, unlabelled tokens or warm start. Each reads only its own
        parameters, and None is CRFsuite's default for those.
    calibration_eta, calibration_rate, calibration_samples : default=None
    calibration_candidates, calibration_max_trials : default=None
        CRFsuite's search for a learning rate, for "l2sgd".
    pa_type, c, error_sensitive, averaging : default=None
        CRFsuite's parameters for "pa".
    variance, gamma : default=None
        CRFsuite's parameters for "arow".
    random_state : int, RandomState or None, default=None
        The order in which those four algorithms visit the sentences. None is a fixed
        order, and "lbfgs" uses no randomness.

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

    algorithm: str | None = "lbfgs"
    calibration_eta: float | None = None
    calibration_rate: float | None = None
    calibration_samples: int | None = None
    calibration_candidates: int | None = None
    calibration_max_trials: int | None = None
    pa_type: int | None = None
    c: float | None = None
    error_sensitive: bool | None = None
    averaging: bool | None = None
    variance: float | None = None
    gamma: float | None = None
    random_state: Any = None

    def _loss(self) -> Loss:
        return crf_loss

    def _train(
        self, job: Job, progress: Progress, workers: Workers
    ) -> tuple[Weights, Array]:
        algorithm = self.algorithm or "lbfgs"
        check_choice(algorithm, "algorithm", ["lbfgs", *_ONLINE])
        if algorithm == "lbfgs":
            return super()._train(job, progress, workers)

        states, (blocks, vectorizer, settings, *_) = self.states_, job
        unsupported = {
            "sample_weight": any((part.weights != 1).any() for _, part in blocks),
            "unlabelled tokens": not all(
                part.are_complete(len(states)) for _, part in blocks
            ),
            "embeddings": self.embeddings is not None,
            "warm_start": self._is_warm_start(),
        }
        for feature in filter(unsupported.get, unsupported):
            raise ValueError(
                f"algorithm={algorithm!r} cannot use {feature}; 'lbfgs' can."
            )
        held_out = progress.held_out
        if held_out is not None:
            held_out.require(set(vectorizer.required))
        parameters = {name: getattr(self, name) for name in _ONLINE[algorithm].split()}
        parameters |= {name: settings[name] for name in _ANY_ALGORITHM.split()}
        parameters["all_possible_states"] = settings["all_possible_states"] == 1
        if parameters["min_freq"] <= 0:  # or CRFsuite drops what sums to less than zero
            parameters["min_freq"] = -1e300
        parameters["algorithm"] = algorithm
        # C's generator starts from seed 1, so that None repeats CRFsuite's first fit.
        seed = 1
        if self.random_state is not None:
            seed = check_random_state(self.random_state).randint(2**31 - 1)
        weights, attributes, losses = train_with_crfsuite(
            blocks, len(states), parameters, seed
        )

        scores = None  # only the last iteration's weights can be scored
        if held_out is not None:
            emissions = weights.emissions(
                vectorizer.select(attributes).encode(held_out)
            )
            scores = states.rules.plus(weights.transitions), emissions
        for loss in losses[:-1]:
            progress.record(loss)
        progress.record(losses[-1], scores)
        self.loss_ = losses[-1]
        return weights, attributes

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
        tagger = cls(templates=None, scheme=None, **parameters)
        tagger._set_labels(states)
        tagger._adopt(LinearModel(vectorizer.select(attributes), weights, states))
        tagger.loss_ = np.nan
        return tagger
