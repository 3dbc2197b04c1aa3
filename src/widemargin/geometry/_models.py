"""The linear function of raw rows that a fitted model or pipeline computes."""

from typing import Any

import numpy as np
from sklearn import preprocessing
from sklearn.utils.validation import check_is_fitted

from widemargin._inspection.unwrap import flattened, threshold_of
from widemargin._types import Floats
from widemargin.geometry._vectors import dense


def linear_function(model: Any, index: int | None) -> tuple[Floats, float]:
    """Return w and b, with a pipeline's scalers folded in."""
    *scalers, final = flattened(model)
    w, b = _coefficients(final, index)
    if threshold_of(model):
        raise ValueError(
            "This model decides by a threshold, so its boundary is not where its score is 0. "
            "For that hyperplane, pass the estimator inside the FixedThresholdClassifier."
        )
    for scaler in reversed(scalers):
        factor, shift = _affine_map(scaler)
        w, b = w * factor, b + np.sum(w * shift)
    return w, b


def _coefficients(model: Any, index: int | None) -> tuple[Floats, float]:
    if hasattr(model, "fit") and not hasattr(model, "coef_"):
        check_is_fitted(model)
    if not (hasattr(model, "coef_") and hasattr(model, "intercept_")):
        raise ValueError(
            f"This {type(model).__name__} has no coef_ and intercept_, so it defines no "
            'hyperplane. Fit a linear model, such as SVC(kernel="linear").'
        )
    normals = np.atleast_2d(dense(model.coef_))
    count = len(normals)
    if index is None and count == 1:
        index = 0
    if not isinstance(index, int | np.integer) or not -count <= index < count:
        raise ValueError(
            f"This {type(model).__name__} has {count} hyperplanes, one per row of coef_. "
            f"Choose one with an index from 0 to {count - 1}; got index={index!r}."
        )
    return normals[index], float(np.broadcast_to(model.intercept_, count)[index])


def _affine_map(scaler: Any) -> tuple[Any, Any]:
    """Return the factor and shift with which a scaler maps x to ``factor * x + shift``."""
    if not getattr(scaler, "clip", False):
        match scaler:
            case preprocessing.MinMaxScaler():
                return scaler.scale_, scaler.min_
            case preprocessing.MaxAbsScaler():
                return 1 / scaler.scale_, 0.0
            case preprocessing.StandardScaler():
                factor = 1 / scaler.scale_ if scaler.with_std else 1.0
                return factor, -factor * scaler.mean_ if scaler.with_mean else 0.0
            case preprocessing.RobustScaler():
                factor = 1 / scaler.scale_ if scaler.with_scaling else 1.0
                return factor, -factor * scaler.center_ if scaler.with_centering else 0.0
    raise ValueError(
        f"The pipeline's {scaler!r} is not a plain scaler, so the boundary may not be flat in the "
        "raw columns. Use Hyperplane.from_model(pipeline[-1]) on pipeline[:-1].transform(X)."
    )
