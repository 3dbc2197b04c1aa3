"""A threshold between two classes, as scikit-learn's `FixedThresholdClassifier` holds one."""

from dataclasses import dataclass
from typing import Any, Self

from sklearn.base import clone
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import Pipeline


@dataclass(frozen=True)
class Threshold:
    """The class `label` is predicted where `method` gives it at least the `level`."""

    label: Any
    level: float
    method: str = "predict_proba"

    @classmethod
    def of(cls, model: FixedThresholdClassifier) -> Self:
        """Return the threshold of a fitted classifier, with its defaults spelled out."""
        classes, method = cls.inner(model).classes_.tolist(), model.response_method
        if method == "auto":
            method = "predict_proba" if hasattr(model, "predict_proba") else "decision_function"
        usual = 0.5 if method == "predict_proba" else 0.0
        label = classes[1 if model.pos_label is None else classes.index(model.pos_label)]
        return cls(label, usual if model.threshold == "auto" else float(model.threshold), method)

    @staticmethod
    def inner(model: FixedThresholdClassifier) -> Any:
        """Return the classifier within, whether it was fitted there or before."""
        return getattr(model, "estimator_", model.estimator)

    def around(self, fitted: Any) -> Any:
        """Return a classifier that applies it in place of any other, without fitting again."""
        if isinstance(fitted, Pipeline):
            return Pipeline([*fitted.steps[:-1], (fitted.steps[-1][0], self.around(fitted[-1]))])
        if isinstance(fitted, FixedThresholdClassifier):
            fitted = self.inner(fitted)
        model = FixedThresholdClassifier(
            clone(fitted), threshold=self.level, pos_label=self.label, response_method=self.method
        )
        model.estimator_ = fitted
        for name in ("n_features_in_", "feature_names_in_"):
            if hasattr(fitted, name):
                setattr(model, name, getattr(fitted, name))
        return model
