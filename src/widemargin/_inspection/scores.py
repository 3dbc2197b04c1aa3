"""How well predictions match the truth, beside a guess that needs no model."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import metrics
from sklearn.base import is_classifier

from widemargin._inspection.batched import apply
from widemargin._types import Array, Floats

TITLES = {
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "f1_macro": "Macro F1",
    "roc_auc": "ROC AUC",
    "r2": "R squared",
    "rmse": "Root mean square error",
    "mae": "Mean absolute error",
}


@dataclass(frozen=True)
class Outcome:
    """A model's answers on some rows. `guess` is the trivial answer, the same for every row."""

    truth: Array
    predicted: Array
    guess: Any
    weights: Floats | None
    is_classification: bool
    ranking: Floats | None = None

    @classmethod
    def of(cls, model: Any, X: Any, y: Any, weights: Floats | None, guess: Any) -> "Outcome":
        truth, classes = np.asarray(y).ravel(), model.classes_ if is_classifier(model) else None
        is_binary = classes is not None and len(classes) == 2 and set(truth) == set(classes)
        ranking = apply(model.decision_function, X) if is_binary else None
        return cls(truth, apply(model.predict, X), guess, weights, classes is not None, ranking)

    def scores(self) -> dict[str, dict[str, float]]:
        """Return each score of the model and of the baseline."""
        flat = None if self.ranking is None else np.zeros(len(self.truth))
        ours = self._scores(self.predicted, self.ranking)
        trivial = self._scores(np.full(len(self.truth), self.guess), flat)
        return {name: {"model": ours[name], "baseline": trivial[name]} for name in ours}

    def confusion(self) -> tuple[Array, Array]:
        """Return the labels, and the rows counted by true label (down) and prediction (across)."""
        labels = np.union1d(self.truth, self.predicted)
        counts = np.zeros((len(labels), len(labels)), dtype=np.intp)
        np.add.at(counts, tuple(labels.searchsorted([self.truth, self.predicted])), 1)
        return labels, counts

    def _scores(self, predicted: Array, ranking: Floats | None) -> dict[str, float]:
        truth, weighted = self.truth, {"sample_weight": self.weights}
        if not self.is_classification:
            found = {
                "rmse": metrics.root_mean_squared_error(truth, predicted, **weighted),
                "mae": metrics.mean_absolute_error(truth, predicted, **weighted),
            }
            if np.ptp(truth) > 0:
                found = {"r2": metrics.r2_score(truth, predicted, **weighted), **found}
        else:
            macro = {"average": "macro", "zero_division": 0, **weighted}
            present = np.unique(truth)
            found = {
                "accuracy": metrics.accuracy_score(truth, predicted, **weighted),
                "balanced_accuracy": metrics.recall_score(
                    truth, predicted, labels=present, **macro
                ),
                "f1_macro": metrics.f1_score(truth, predicted, **macro),
            }
            if ranking is not None:
                found["roc_auc"] = metrics.roc_auc_score(truth, ranking, **weighted)
        return {name: float(value) for name, value in found.items()}


def trivial_guess(y: Any, weights: Floats | None, *, is_classification: bool) -> Any:
    """Return the commonest label, or the mean."""
    if not is_classification:
        return float(np.average(np.ravel(y), weights=weights))
    labels, codes = np.unique(np.ravel(y), return_inverse=True)
    return labels.tolist()[np.bincount(codes, weights).argmax()]


def shown_score(name: str, value: float) -> str:
    if name.endswith("accuracy"):
        return f"{value:.1%}"
    return shown_number(value) if name in ("rmse", "mae") else f"{value:z.3f}"


def shown_number(value: float) -> str:
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e15 else f"{value:.4g}"
