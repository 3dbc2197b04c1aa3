"""Kernel values in plain float64 NumPy and SciPy. Nothing here touches the native code."""

from functools import singledispatch
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.spatial.distance import cdist

from widemargin._types import Floats
from widemargin.kernels import RBF, Custom, Kernel, Laplacian, Linear, Polynomial, Sigmoid

# Squared distances come from products only while gamma |x|^2 stays below this.
_EXPANSION_REACH = 1e4


@singledispatch
def plain_values(kernel: Kernel, A: Any, B: Any) -> Floats:
    """Return the matrix of a resolved kernel between two batches."""
    raise TypeError(f"There is no plain form of the kernel {kernel!r} to check it against.")


@plain_values.register
def _linear(kernel: Linear, A: Any, B: Any) -> Floats:
    return _products(A, B)


@plain_values.register
def _polynomial(kernel: Polynomial, A: Any, B: Any) -> Floats:
    return (float(kernel.gamma) * _products(A, B) + kernel.coef0) ** kernel.degree


@plain_values.register
def _sigmoid(kernel: Sigmoid, A: Any, B: Any) -> Floats:
    return np.tanh(float(kernel.gamma) * _products(A, B) + kernel.coef0)


@plain_values.register
def _rbf(kernel: RBF, A: Any, B: Any) -> Floats:
    gamma = float(kernel.gamma)
    a, b = A, B
    if not (sp.issparse(A) or sp.issparse(B)):
        a, b = A - B.mean(axis=0), B - B.mean(axis=0)
    left, right = _squared_norms(a), _squared_norms(b)
    if gamma * right.max() > _EXPANSION_REACH:
        exponents = -gamma * cdist(*_dense_pair(A, B), "sqeuclidean")
    else:
        exponents = _products(2 * gamma * a, b)
        exponents -= gamma * left[:, None]
        exponents -= gamma * right
    return np.exp(exponents, out=exponents)  # type: ignore[no-any-return]


@plain_values.register
def _laplacian(kernel: Laplacian, A: Any, B: Any) -> Floats:
    return np.exp(-float(kernel.gamma) * cdist(*_dense_pair(A, B), "cityblock"))  # type: ignore[no-any-return]


@plain_values.register
def _custom(kernel: Custom, A: Any, B: Any) -> Floats:
    return dense(kernel.function(A, B))


def dense(matrix: Any) -> Floats:
    return np.asarray(matrix.toarray() if sp.issparse(matrix) else matrix, np.float64)


def _products(A: Any, B: Any) -> Floats:
    return dense(A @ B.T)


def _squared_norms(A: Any) -> Floats:
    return dense(A.multiply(A).sum(axis=1) if sp.issparse(A) else (A * A).sum(axis=1)).ravel()


def _dense_pair(A: Any, B: Any) -> tuple[Floats, Floats]:
    if sp.issparse(A) and sp.issparse(B):
        used = np.union1d(A.indices, B.indices)
        A, B = A[:, used], B[:, used]
    return dense(A), dense(B)
