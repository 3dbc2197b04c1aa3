"""Reaching the estimator inside a fitted pipeline or search."""

import copy
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import RFE
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from widemargin._arguments import one_of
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
    if not (parts := _parts(model, predicts=True)):
        check_is_fitted(model)
        return [], model
    transformers, final = steps(parts[-1])
    return [*parts[:-1], *transformers], final


def flattened(*models: Any) -> list[Any]:
    """Return some consecutive steps, with each pipeline or search replaced by what it holds."""
    found = []
    for model in models:
        parts = _parts(model, predicts=False)
        found += [model] if parts is None else flattened(*parts)
    return found


def working_steps(pipeline: Pipeline) -> list[Any]:
    """Return a pipeline's own steps, without those that are switched off."""
    is_off = one_of("passthrough").accepts
    return [step for _, step in pipeline.steps if step is not None and not is_off(step)]


def _parts(model: Any, *, predicts: bool) -> list[Any] | None:
    """Return the steps that a wrapper passes its rows through, or None if it is no wrapper.

    Where an `RFE` `predicts`, it selects columns and then calls its estimator.
    """
    if isinstance(model, Pipeline):
        return working_steps(model)
    if isinstance(model, FixedThresholdClassifier):
        return [Threshold.inner(model)]
    if hasattr(model, "best_estimator_"):
        return [model.best_estimator_]
    if hasattr(model, "best_params_"):
        raise NotFittedError("This search kept no model. Fit it with refit=True.")
    if predicts and isinstance(model, RFE) and hasattr(model, "estimator_"):
        return [model, model.estimator_]
    return None


def with_final(model: Any, final: Any) -> Any:
    """Return a copy of a fitted model with another final estimator, and without any search."""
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
    """Return the decision threshold of a fitted model, if it was given one."""
    if isinstance(model, FixedThresholdClassifier):
        return Threshold.of(model)
    parts = _parts(model, predicts=True)
    return threshold_of(parts[-1]) if parts else None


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
