"""Derivatives of a kernel in its first argument, at its own support vectors.

Each kernel gives a `Gradient`. Called with some rows a and factors F of shape (rows, vectors), it
yields terms of sum_s F[a, s] dk(a, vector_s)/da, as columns of X and one value per row and column.
A composition hands its own derivative on through F, which is the chain rule run backwards.
"""

from collections.abc import Callable, Iterator
from functools import singledispatch
from itertools import chain
from typing import Any, TypeAlias

import numpy as np

from widemargin._data import DenseRows, NumericRows, Rows, SparseRows
from widemargin._inspection.plain_kernels import dense
from widemargin._types import Floats, Indices
from widemargin.kernels import (
    RBF,
    Constant,
    Kernel,
    Laplacian,
    Linear,
    OnColumns,
    Polynomial,
    Power,
    Product,
    Sigmoid,
    Sum,
)
from widemargin.kernels._columns import _width

Terms: TypeAlias = Iterator[tuple[Indices, Floats]]
Gradient: TypeAlias = Callable[[Indices, Floats], Terms]

# The step of a central difference, as a share of a column's range: it balances the two errors.
_STEP = 1e-5


@singledispatch
def gradient(kernel: Kernel, vectors: Rows) -> Gradient:
    """Differentiate a resolved kernel. One that the user defined gets central differences."""
    rows = _numbers(kernel, vectors)
    table, gram = rows.dense().astype(np.float64), kernel._gram(rows)
    steps = _STEP * np.where(np.ptp(table, axis=0) > 0, np.ptp(table, axis=0), 1)

    def sums(points: Floats, factors: Floats) -> Floats:
        moved: Rows = DenseRows(points)
        if isinstance(rows, SparseRows):
            moved = SparseRows.from_dense(points)
        values = gram.against(moved).block(np.arange(len(rows)), np.arange(len(points)))
        return np.einsum("as,sa->a", factors, values)  # type: ignore[no-any-return]

    def terms(some: Indices, factors: Floats) -> Terms:
        for column, step in enumerate(steps):
            above, below = table[some], table[some]
            above[:, column] += step
            below[:, column] -= step
            slopes = (sums(above, factors) - sums(below, factors)) / (2 * step)
            yield np.array([column]), slopes[:, None]

    return terms


@gradient.register
def _linear(kernel: Linear, vectors: Rows) -> Gradient:
    columns, table = _used_columns(kernel, vectors)
    return lambda some, factors: iter([(columns, factors @ table)])


@gradient.register
def _polynomial(kernel: Polynomial, vectors: Rows) -> Gradient:
    lower = Polynomial(max(kernel.degree - 1, 0), kernel.gamma, kernel.coef0)
    values, factor = _values(lower, vectors), kernel.degree * float(kernel.gamma)
    return _chain(_linear(Linear(), vectors), lambda some: factor * values(some))


@gradient.register
def _sigmoid(kernel: Sigmoid, vectors: Rows) -> Gradient:
    values, gamma = _values(kernel, vectors), float(kernel.gamma)
    return _chain(_linear(Linear(), vectors), lambda some: gamma * (1 - values(some) ** 2))


@gradient.register
def _rbf(kernel: RBF, vectors: Rows) -> Gradient:
    columns, table = _used_columns(kernel, vectors)
    if isinstance(table, np.ndarray):
        table = table - table.mean(axis=0)
    gamma = _per_column(kernel.gamma, columns)

    def terms(some: Indices, factors: Floats) -> Terms:
        pulls = factors @ table - factors.sum(axis=1)[:, None] * dense(table[some])
        yield columns, 2 * gamma * pulls

    return _chain(terms, _values(kernel, vectors))


@gradient.register
def _laplacian(kernel: Laplacian, vectors: Rows) -> Gradient:
    """Where two values tie the kernel has a corner, and the mean of its two slopes is zero."""
    columns, table = _used_columns(kernel, vectors)
    gamma = _per_column(kernel.gamma, columns)

    def dense_terms(some: Indices, factors: Floats) -> Terms:
        signs = (np.sign(column - column[some, None]) for column in table.T)
        yield columns, gamma * np.column_stack([np.vecdot(factors, sign) for sign in signs])

    def sparse_terms(some: Indices, factors: Floats) -> Terms:
        # As if every vector were zero in the column, and then corrected for those that are not.
        own = dense(table[some])
        slopes = -np.sign(own) * factors.sum(axis=1)[:, None]
        for place in range(len(columns)):
            entries = slice(by_column.indptr[place], by_column.indptr[place + 1])
            signs = np.sign(by_column.data[entries] - own[:, [place]]) + np.sign(own[:, [place]])
            slopes[:, place] += np.vecdot(factors[:, by_column.indices[entries]], signs)
        yield columns, gamma * slopes

    if isinstance(table, np.ndarray):
        return _chain(dense_terms, _values(kernel, vectors))
    by_column = table.tocsc()
    return _chain(sparse_terms, _values(kernel, vectors))


@gradient.register
def _constant(kernel: Constant, vectors: Rows) -> Gradient:
    return lambda some, factors: iter(())


@gradient.register
def _sum(kernel: Sum, vectors: Rows) -> Gradient:
    return _both(gradient(kernel.k1, vectors), gradient(kernel.k2, vectors))


@gradient.register
def _product(kernel: Product, vectors: Rows) -> Gradient:
    return _both(
        _chain(gradient(kernel.k1, vectors), _values(kernel.k2, vectors)),
        _chain(gradient(kernel.k2, vectors), _values(kernel.k1, vectors)),
    )


@gradient.register
def _power(kernel: Power, vectors: Rows) -> Gradient:
    values = _values(Power(kernel.kernel, max(kernel.exponent - 1, 0)), vectors)
    return _chain(gradient(kernel.kernel, vectors), lambda some: kernel.exponent * values(some))


@gradient.register
def _on_columns(kernel: OnColumns, vectors: Rows) -> Gradient:
    inner = gradient(kernel.kernel, kernel._select(_width(vectors), vectors))
    positions = np.atleast_1d(kernel.columns)
    return lambda some, factors: ((positions[own], slopes) for own, slopes in inner(some, factors))


def _both(first: Gradient, second: Gradient) -> Gradient:
    return lambda some, factors: chain(first(some, factors), second(some, factors))


def _chain(inner: Gradient, outer: Callable[[Indices], Floats]) -> Gradient:
    return lambda some, factors: inner(some, factors * outer(some))


def _values(kernel: Kernel, vectors: Rows) -> Callable[[Indices], Floats]:
    gram, everything = kernel._gram(vectors), np.arange(len(vectors))
    return lambda some: gram.block(some, everything)


def _per_column(gamma: Any, columns: Indices) -> Any:
    return np.asarray(gamma, np.float64)[columns] if np.ndim(gamma) else float(gamma)


def _used_columns(kernel: Kernel, vectors: Rows) -> tuple[Indices, Any]:
    """Drop the columns in which no sparse vector has a value, since their derivative is zero."""
    rows = _numbers(kernel, vectors)
    if not isinstance(rows, SparseRows):
        return np.arange(rows.width), rows.data.astype(np.float64, copy=False)
    columns, places = np.unique(rows.columns, return_inverse=True)
    table = SparseRows(rows.values.astype(np.float64), places, rows.starts, len(columns))
    return columns.astype(np.intp), table.data


def _numbers(kernel: Kernel, vectors: Rows) -> NumericRows:
    if not isinstance(vectors, NumericRows):
        raise no_columns(f"The kernel {kernel!r} works on objects")
    return vectors


def no_columns(cause: str) -> ValueError:
    return ValueError(
        f"{cause}, so there are no numeric columns to differentiate by. "
        "Use sklearn.inspection.permutation_importance on a model whose input is a table."
    )
