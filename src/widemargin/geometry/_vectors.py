"""Vectors, and their orthogonal decomposition."""

from typing import Any

import numpy as np
from sklearn.utils import check_array

from widemargin._data import is_sparse
from widemargin._lazy import public
from widemargin._types import Floats


@public("widemargin.geometry")
def decompose(x: Any, u: Any) -> tuple[Floats, Floats]:
    """Split x into a part along u and a part orthogonal to it.

    Parameters
    ----------
    x : array-like of shape (n_features,) or (n_samples, n_features)
        One vector, or one in each row.
    u : array-like of shape (n_features,) or (n_vectors, n_features)
        A direction, or rows that span a subspace. They need not be orthogonal or independent.

    Returns
    -------
    along, orthogonal : ndarray of the shape of x
        Their sum is x. For one direction, ``along = u <u, x> / <u, u>``.
    """
    spanning = np.atleast_2d(dense(as_vectors(u, "u")))
    points = dense(as_vectors(x, "x", spanning.shape[1]))
    sizes = np.abs(spanning).max(axis=1, keepdims=True)
    if not sizes.any():
        raise ValueError("u is zero, so it has no direction. Give a vector that is not.")
    # Scaled alike, a short vector is not mistaken for the rounding error of a long one.
    _, values, axes = np.linalg.svd(spanning / np.where(sizes, sizes, 1), full_matrices=False)
    axes = axes[values > values[0] * max(spanning.shape) * np.finfo(np.float64).eps]
    along = points @ axes.T @ axes
    return along, points - along


def as_vectors(values: Any, name: str, width: int | None = None) -> Any:
    vectors = check_array(
        values, accept_sparse="csr", dtype=np.float64, ensure_2d=False, input_name=name
    )
    if width is not None and vectors.shape[-1] != width:
        raise ValueError(
            f"{name} has {vectors.shape[-1]} coordinates, but the space has {width}. "
            "Give one point, or one point in each row."
        )
    return vectors


def dense(values: Any) -> Floats:
    return np.asarray(values.toarray() if is_sparse(values) else values, np.float64)
