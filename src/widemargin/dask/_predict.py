"""Lazy predictions, one partition at a time."""

import copy
from typing import Any

import dask.array as da
import numpy as np
from dask.delayed import delayed
from sklearn.base import is_classifier, is_outlier_detector

from widemargin._estimators.base import warn
from widemargin._inspection.unwrap import unwrap
from widemargin._runtime import threads
from widemargin._types import Array
from widemargin.dask._pairing import blocks_of, is_shuffled
from widemargin.dask._partitions import require_table
from widemargin.dask._pieces import read

_METHODS = ("predict", "decision_function", "predict_proba", "predict_log_proba")


def predict(model: Any, X: Any, *, method: str = "predict") -> Any:
    """Return a model's predictions as a Dask array, without computing them.

    Parameters
    ----------
    model : fitted estimator
        Or a pipeline or search that ends in one. It need not have been fitted on a cluster.
    X : Dask array or data frame of shape (n_samples, n_features)
    method : {"predict", "decision_function", "predict_proba", "predict_log_proba"}

    Returns
    -------
    dask.array.Array
        What the method returns, with one chunk for each partition of X.
    """
    require_table(X)
    final = unwrap(model)[0]
    if method not in _METHODS or not hasattr(model, method):
        offered = ", ".join(repr(name) for name in _METHODS if hasattr(model, name))
        raise ValueError(f"method={method!r} is not one of this model's: {offered}.")
    width, expected = X.shape[1], getattr(model, "n_features_in_", None)
    if expected is not None and not np.isnan(width) and width != expected:
        raise ValueError(f"X has {width} features, but the model was fitted on {expected}.")
    empty, blocks = _no_predictions(final, method), blocks_of(X)[0]
    if is_shuffled(blocks):
        warn(
            "X is shuffled (by a sort, set_index or merge) each time that it is computed, so the "
            "predictions may come in another order than its other columns. Persist it first."
        )
    lengths = X.chunks[0] if isinstance(X, da.Array) else [np.nan] * len(blocks)
    # A copy, so that fitting the model again does not change what is yet to be computed.
    frozen = delayed(copy.deepcopy(model), traverse=False)
    chunks = [
        da.from_delayed(
            delayed(_predict)(frozen, method, number, parts, empty),
            (length, *empty.shape[1:]),
            meta=empty,
        )
        for number, (parts, length) in enumerate(zip(blocks, lengths, strict=True))
    ]
    return da.concatenate(chunks)


def _no_predictions(final: Any, method: str) -> Array:
    """Return what a method would give for no rows."""
    if not is_classifier(final):
        return np.empty(0, np.intp if method == "predict" and is_outlier_detector(final) else float)
    if method == "predict":
        return np.empty(0, final.classes_.dtype)
    count = len(final.classes_)
    if method == "decision_function" and count == 2:
        return np.empty(0)
    if method == "decision_function" and getattr(final, "decision_function_shape", "") == "ovo":
        count = count * (count - 1) // 2
    return np.empty((0, count))


def _predict(model: Any, method: str, number: int, blocks: list[Any], empty: Array) -> Array:
    if blocks[0].shape[0] == 0:
        return empty
    try:
        # A frame may hold text for a pipeline's first step, and a function may need its integers.
        if all(type(block) is np.ndarray for block in blocks):
            table = np.hstack(blocks) if blocks[1:] else blocks[0]
        else:
            table = blocks[0] if hasattr(blocks[0], "columns") else read(number, blocks)
        with threads.limit(1):  # Dask runs as many partitions at once as it has threads.
            return np.asarray(getattr(model, method)(table))
    except ValueError as error:
        raise ValueError(f"In partition {number} of X: {error}") from error
