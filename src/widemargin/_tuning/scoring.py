"""From the held-out scores of a fold's model to the number that a search maximises."""

import inspect
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.metrics import check_scoring

from widemargin._estimators import devices
from widemargin._model import pairs
from widemargin._runtime.device import is_on_device
from widemargin._tuning.plan import Plan, take
from widemargin._types import Array, Floats, Indices

# Scores that see only the predicted labels.
ON_LABELS = (None, "accuracy", "balanced_accuracy")


class NeedsModel(Exception):
    """The scorer asks for more than predictions of the held-out rows."""


def score_model(plan: Plan, model: Any, X: Any, test: Indices) -> float:
    """Call the scorer, with its metadata. It need not take the rows' weights."""
    scorer, options = check_scoring(plan.model, plan.scoring), plan.cut(plan.routed.scorer, test)
    X = for_scorer(model, X, plan.scoring)
    with config_context(**plan.routed.config):
        try:
            return float(scorer(model, X, plan.y(test), **options))
        except TypeError:
            if options.pop("sample_weight", None) is None or _names_weights(scorer):
                raise
        return float(scorer(model, X, plan.y(test), **options))


def for_scorer(model: Any, X: Any, scoring: Any) -> Any:
    """scikit-learn's scorers need their predictions on the host. A user's own is given X itself."""
    return X if _is_own(scoring) else devices.answered_on_host(model, X)


def _is_own(scoring: Any) -> bool:
    return callable(scoring) and not hasattr(scoring, "get_metadata_routing")


def _names_weights(scorer: Any) -> bool:
    """Tell whether a scorer declares `sample_weight`. One that does not may still take it."""
    if hasattr(scorer, "get_metadata_routing"):
        return bool("sample_weight" in scorer.get_metadata_routing().score.requests)
    return "sample_weight" in inspect.signature(scorer).parameters


def predictions(plan: Plan, present: Indices, scores: Floats) -> Array:
    """Turn scores (pairs of the `present` classes, rows) into values or the classes' numbers."""
    if plan.classes is None:
        return scores[0]  # type: ignore[no-any-return]
    if len(present) == 2:
        return np.asarray(np.where(scores[0] >= 0, present[1], present[0]))
    count = pairs.ranked_votes if plan.model.break_ties else pairs.votes
    return present[count(scores, len(present)).argmax(axis=0)]  # type: ignore[no-any-return]


def score_fold(plan: Plan, test: Indices, present: Indices, scores: Floats) -> float:
    """Score one model by its scores on the rows `test`."""
    truth, weights = plan.targets[test], plan.given_weights(test)
    if weights is None or weights.any():
        if plan.classes is not None and plan.scoring in (None, "accuracy"):
            return float(np.average(predictions(plan, present, scores) == truth, weights=weights))
        if plan.classes is None and plan.scoring in (None, "r2", "neg_mean_squared_error"):
            error = float(np.average((scores[0] - truth) ** 2, weights=weights))
            if plan.scoring == "neg_mean_squared_error":
                return -error
            spread = np.average((truth - np.average(truth, weights=weights)) ** 2, weights=weights)
            if spread > 0:
                return 1 - error / float(spread)
    if is_on_device(plan.X) and _is_own(plan.scoring):
        raise NeedsModel
    X = take(plan.X, test)
    try:
        return score_model(plan, _Replay(plan, X, present, scores), X, test)
    except Exception as error:
        # If the scorer itself is at fault, it fails again on the real model.
        raise NeedsModel from error


class _Replay:
    """Stands in for a fold's model, as far as its answers on the held-out rows go."""

    def __init__(self, plan: Plan, X: Any, present: Indices, scores: Floats) -> None:
        self._plan, self._X, self._present, self._scores = plan, X, present, scores
        if plan.classes is not None:
            self.classes_ = plan.classes[present]

    def __sklearn_tags__(self) -> Any:
        return self._plan.model.__sklearn_tags__()

    def __getattr__(self, name: str) -> Any:
        if name in ("predict_proba", "predict_log_proba") and hasattr(self._plan.model, name):
            return _refuse
        if name.startswith(("_", "predict_")):
            raise AttributeError(name)
        raise NeedsModel

    def predict(self, X: Any) -> Array:
        found = predictions(self._plan, self._present, self._scores_of(X))
        return found if self._plan.classes is None else self._plan.classes[found]

    def decision_function(self, X: Any) -> Floats:
        scores = self._scores_of(X)
        if len(scores) == 1:
            return scores[0]  # type: ignore[no-any-return]
        if self._plan.model.decision_function_shape == "ovo":
            return -scores.T
        return pairs.ranked_votes(scores, len(self._present)).T

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        return float(type(self._plan.model).score(self, X, y, sample_weight))

    def _scores_of(self, X: Any) -> Floats:
        if X is not self._X:
            raise NeedsModel
        return self._scores


def _refuse(X: Any) -> None:
    raise NeedsModel
