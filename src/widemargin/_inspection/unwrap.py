"""Reaching the estimator inside a fitted pipeline or search."""

from typing import Any

from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted


def unwrap(model: Any, X: Any = None) -> tuple[Any, Any]:
    """Return the final estimator, and X as that estimator sees it."""
    check_is_fitted(model)
    if hasattr(model, "best_params_"):
        if not hasattr(model, "best_estimator_"):
            raise ValueError("This search kept no model. Fit it with refit=True.")
        return unwrap(model.best_estimator_, X)
    if isinstance(model, Pipeline):
        for _, step in model.steps[:-1]:
            if X is not None and step is not None and not isinstance(step, str):
                X = step.transform(X)
        return unwrap(model[-1], X)
    return model, X
