"""Kernel values in plain float64 NumPy and SciPy. Nothing here touches the native code."""

from collections import Counter
from functools import singledispatch
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.spatial.distance import cdist

from widemargin._types import Floats
from widemargin.kernels import (
    RBF,
    Constant,
    Custom,
    Embedded,
    Kernel,
    Laplacian,
    Linear,
    OnColumns,
    Polynomial,
    Power,
    Product,
    Sigmoid,
    Spectrum,
    Sum,
)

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
    if np.ndim(kernel.gamma):
        if not (sp.issparse(A) or sp.issparse(B)):
            A, B = A - B.mean(axis=0), B - B.mean(axis=0)
        stretch = sp.diags_array(np.sqrt(kernel.gamma), format="csr")
        return _rbf(RBF(1.0), A @ stretch, B @ stretch)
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


@plain_values.register
def _constant(kernel: Constant, A: Any, B: Any) -> Floats:
    return np.full((_length(A), _length(B)), float(kernel.value))


@plain_values.register
def _sum(kernel: Sum, A: Any, B: Any) -> Floats:
    return plain_values(kernel.k1, A, B) + plain_values(kernel.k2, A, B)


@plain_values.register
def _product(kernel: Product, A: Any, B: Any) -> Floats:
    return plain_values(kernel.k1, A, B) * plain_values(kernel.k2, A, B)


@plain_values.register
def _power(kernel: Power, A: Any, B: Any) -> Floats:
    return plain_values(kernel.kernel, A, B) ** kernel.exponent


@plain_values.register
def _on_columns(kernel: OnColumns, A: Any, B: Any) -> Floats:
    return plain_values(kernel.kernel, _columns(kernel, A), _columns(kernel, B))


@plain_values.register
def _embedded(kernel: Embedded, A: Any, B: Any) -> Floats:
    def features(batch: Any) -> Any:
        result = kernel.psi(batch.copy() if hasattr(batch, "copy") else batch)
        table = result.astype(np.float64) if sp.issparse(result) else dense(result)
        return table.reshape(_length(batch), -1)

    return _products(features(A), features(B))


@plain_values.register
def _spectrum(kernel: Spectrum, A: Any, B: Any) -> Floats:
    texts = [text for batch in (A, B) for text in np.asarray(batch, object).ravel()]
    numbers: dict[Any, int] = {}
    rows, columns, values = [], [], []
    for row, text in enumerate(texts):
        counts = Counter(_substrings(kernel, text))
        norm = sum(count**2 for count in counts.values()) ** 0.5 if kernel.normalize else 1.0
        rows += [row] * len(counts)
        columns += [numbers.setdefault(substring, len(numbers)) for substring in counts]
        values += [count / norm for count in counts.values()]
    table = sp.csr_matrix((values, (rows, columns)), shape=(len(texts), len(numbers) + 1))
    return _products(table[: len(A)], table[len(A) :])


def _substrings(kernel: Spectrum, text: str) -> list[Any]:
    if not kernel.positional:
        return [text[i : i + kernel.k] for i in range(len(text) - kernel.k + 1)]
    sizes = range(1, kernel.k + 1)
    return [(i, text[i : i + size]) for size in sizes for i in range(len(text) - size + 1)]


def _columns(kernel: OnColumns, table: Any) -> Any:
    table = np.array(table, object) if isinstance(table, list) else table
    part = getattr(table, "iloc", table)[:, np.ravel(kernel.columns).tolist()]
    if sp.issparse(part):
        return part
    cells = np.asarray(part)
    if cells.dtype.kind in "biuf" or not kernel.kernel._takes_objects:
        return dense(cells)
    if all(isinstance(cell, int | float | np.number | np.bool_) for cell in cells.flat):
        return dense(cells)
    return part if np.ndim(kernel.columns) else cells[:, 0].astype(object)


def _length(batch: Any) -> int:
    return int(batch.shape[0]) if sp.issparse(batch) else len(batch)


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
