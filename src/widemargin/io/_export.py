"""What every export needs from a fitted model: its steps, and how scores become predictions."""

from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import is_classifier, is_outlier_detector
from sklearn.utils.validation import check_is_fitted

from widemargin._estimators.modelled import Certified
from widemargin._estimators.svc import PairwiseClassifier
from widemargin._inspection.unwrap import flattened, steps
from widemargin._model.model import Model
from widemargin._types import Array


@dataclass(frozen=True)
class Answers:
    """How an estimator's `predict` and `decision_function` follow from its model's scores.

    Attributes
    ----------
    model : Model
        As much of it as predicts.
    labels : array, optional
        The classes; -1 and 1 for a one-class model; nothing for a regressor.
    by_votes : bool
        Whether the label is that of `Model.winners`. Otherwise it is the class with the highest of
        `Model.decisions`, or of two classes the later where the one score is above zero.
    shown : str
        What `decision_function` gives: the model's "scores"; its "ranked votes"; or its "pairs",
        which are the scores with the opposite sign.
    """

    model: Model
    labels: Array | None
    by_votes: bool
    shown: Literal["scores", "ranked votes", "pairs"]

    @classmethod
    def of(cls, estimator: Certified) -> Self:
        model = estimator._functions()
        if is_outlier_detector(estimator):
            return cls(model, np.array([-1, 1]), True, "scores")
        if not is_classifier(estimator):
            return cls(model, None, False, "scores")
        pairwise, labels = isinstance(estimator, PairwiseClassifier), estimator.classes_
        if model.n_classes == 2 or model.rule == "ovr":
            return cls(model, labels, pairwise, "scores")
        in_pairs = pairwise and estimator.decision_function_shape == "ovo"
        by_votes = pairwise and not estimator.break_ties
        return cls(model, labels, by_votes, "pairs" if in_pairs else "ranked votes")


def chain_of(model: Any) -> list[Any]:
    """Return the fitted steps that a row passes through, the final estimator included."""
    transformers, final = steps(model)
    transformers = flattened(*transformers)
    for transformer in transformers:
        check_is_fitted(transformer)
    return [*transformers, final]
