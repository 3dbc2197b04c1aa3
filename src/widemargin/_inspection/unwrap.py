"""Reaching the estimator inside a fitted pipeline or search."""

import copy
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.feature_selection import RFE
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from widemargin._estimators.devices import for_inspection
from widemargin._estimators.threshold import Threshold


def unwrap(model: Any, X: Any = None) -> tuple[Any, Any]:
    """Return the final estimator, and X as that estimator sees it, but on the host."""
    transformers, final = steps(model)
    return final, for_inspection(final, transformed(transformers, X))


def transformed(transformers: list[Any], X: Any) -> Any:
    """Pass rows through some steps. None stays None."""
    if X is not None:
        for transformer in transformers:
            X = transformer.transform(X)
    return X


def steps(model: Any) -> tuple[list[Any], Any]:
    """Return the transformers that rows pass through, and the estimator that they reach."""
    if isinstance(model, FixedThresholdClassifier):
        return steps(Threshold.inner(model))
    check_is_fitted(model)
    before: list[Any]
    if hasattr(model, "best_params_"):
        if not hasattr(model, "best_estimator_"):
            raise ValueError("This search kept no model. Fit it with refit=True.")
        before, inner = [], model.best_estimator_
    elif isinstance(model, Pipeline):
        before = [s for _, s in model.steps[:-1] if s is not None and not isinstance(s, str)]
        inner = model[-1]
    elif isinstance(model, RFE):
        before, inner = [model], model.estimator_
    else:
        return [], model
    transformers, final = steps(inner)
    return before + transformers, final


def with_final(model: Any, final: Any) -> Any:
    """Return a copy of a fitted model that ends in another estimator. A search gives way to it."""
    if isinstance(model, FixedThresholdClassifier):
        return Threshold.of(model).around(with_final(Threshold.inner(model), final))
    if hasattr(model, "best_params_"):
        return with_final(model.best_estimator_, final)
    if not isinstance(model, Pipeline | RFE):
        return final
    other = copy.copy(model)
    if isinstance(model, RFE):
        other.estimator_ = with_final(model.estimator_, final)
        return other.set_params(estimator=clone(other.estimator_))
    name, last = model.steps[-1]
    return other.set_params(
        steps=[*copy.deepcopy(list(model.steps[:-1])), (name, with_final(last, final))]
    )


def threshold_of(model: Any) -> Threshold | None:
    """Return the threshold by which a fitted model names a class, if it was given one."""
    if isinstance(model, Pipeline):
        return threshold_of(model[-1])
    if hasattr(model, "best_estimator_"):
        return threshold_of(model.best_estimator_)
    return Threshold.of(model) if isinstance(model, FixedThresholdClassifier) else None


def column_names(model: Any) -> list[str] | None:
    """Return the names of the columns that the final estimator sees, if they can be traced."""
    transformers, final = steps(model)
    names = getattr(final, "feature_names_in_", None)
    if names is None and transformers:
        names = getattr(model, "feature_names_in_", None)
        for transformer in transformers:
            names = _names_after(transformer, names)
    return None if names is None else [str(name) for name in names]


def _names_after(transformer: Any, names: Any) -> Any:
    names = getattr(transformer, "feature_names_in_", names)
    try:
        return transformer.get_feature_names_out(
            None if names is None else np.asarray(names, object)
        )
    except AttributeError:
        return None
