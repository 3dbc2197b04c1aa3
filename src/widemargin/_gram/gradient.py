"""Derivatives of an expression in its first argument, at some rows that are also its second.

Called with the numbers of some rows a and factors F of shape (len(a), rows), a `Gradient` yields
terms of sum_s F[a, s] dk(a, row_s)/da, as columns of X and one value per row and column. A
composition hands its own derivative on through F, which is the chain rule run backwards.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import chain
from typing import Any, TypeAlias

import numpy as np

from widemargin._data import DenseRows, NumericRows, Rows, SparseRows, dense
from widemargin._data.moments import squared_norms
from widemargin._gram import expression as ex
from widemargin._gram.build import gram_of
from widemargin._gram.links import Link
from widemargin._gram.mapped import scaling
from widemargin._native import Measure
from widemargin._types import Floats, Indices

Gradient: TypeAlias = Callable[[Indices, Floats], Iterator[tuple[Indices, Floats]]]

# The step of a central difference, as a share of a column's range: it balances the two errors.
_STEP = 1e-5


def gradient_of(rows: Rows, expression: ex.Expression) -> Gradient:
    """Differentiate exactly, except that a Python function or map gets central differences."""
    of, values = partial(gradient_of, rows), partial(_values, rows)
    match expression:
        case ex.Dot():
            return _of_measure(rows, Measure.dot)
        case ex.Tile() if isinstance(rows, NumericRows):
            return _of_tile(rows, expression)
        case ex.Fixed():
            return lambda some, factors: iter(())
        case ex.Add(left, right):
            return _both(of(left), of(right))
        case ex.Multiply(left, right):
            return _both(_chain(of(left), values(right)), _chain(of(right), values(left)))
        case ex.Raise(base, exponent):
            return _chain(of(base), values(ex.Raise(base, max(exponent - 1, 0)), exponent))
        case ex.Select(inner, fit, columns):
            picked = gradient_of(fit(rows)[0], inner)
            return lambda *at: ((columns[own], slopes) for own, slopes in picked(*at))
        case ex.Scale(inner, scales) if isinstance(rows, NumericRows):
            scaled = gradient_of(scaling(rows, scales)(rows), inner)
            return lambda *at: (_unscaled(scales, *term) for term in scaled(*at))
        case ex.Map() | ex.Call() if isinstance(rows, NumericRows):
            return _differences(rows, expression)
        case ex.Map(name=name) | ex.Call(name=name):
            raise no_columns(f"The kernel {name} works on objects")
    raise no_columns('With kernel="precomputed" the model sees only kernel values')


def no_columns(cause: str) -> ValueError:
    return ValueError(
        f"{cause}, so there are no numeric columns to differentiate by. "
        "Use sklearn.inspection.permutation_importance on a model whose input is a table."
    )


def _unscaled(factors: Any, columns: Indices, slopes: Floats) -> tuple[Indices, Floats]:
    if factors.ndim == 1:
        return columns, factors[columns] * slopes
    return np.arange(factors.shape[0]), dense(slopes @ factors[:, columns].T)


def _both(first: Gradient, second: Gradient) -> Gradient:
    return lambda some, factors: chain(first(some, factors), second(some, factors))


def _chain(inner: Gradient, outer: Callable[[Indices], Floats]) -> Gradient:
    return lambda some, factors: inner(some, factors * outer(some))


def _values(rows: Rows, expression: ex.Expression, times: float = 1) -> Callable[[Indices], Floats]:
    gram, everything = gram_of(rows, expression), np.arange(len(rows))
    return lambda some: times * gram.block(some, everything)


def _of_tile(rows: NumericRows, tile: ex.Tile) -> Gradient:
    of_measure = _of_measure(rows, tile.measure, tile.scale)
    norms = tile.scale * squared_norms(rows)

    @cache
    def values(link: Link) -> Callable[[Indices], Floats]:
        return _values(rows, replace(tile, link=link))

    def terms(some: Indices, factors: Floats) -> Iterator[tuple[Indices, Floats]]:
        sums = norms[some, None] + norms if tile.link.with_norms else None
        by_argument, by_norms = tile.link.slopes(lambda link: values(link)(some), sums)
        factors, given = factors * by_argument, factors
        if by_norms is not None:  # |x|^2 has twice the slope of the product with x's own row.
            factors[np.arange(len(some)), some] += 2 * np.vecdot(given, by_norms)
        return of_measure(some, factors)

    return terms


def _of_measure(rows: Rows, measure: Measure, scale: float = 1) -> Gradient:
    """Columns in which no sparse row has a value are left out, since their derivative is zero."""
    assert isinstance(rows, NumericRows)
    if isinstance(rows, SparseRows):
        columns, places = np.unique(rows.columns.astype(np.intp), return_inverse=True)
        table = SparseRows(dense(rows.values), places, rows.starts, len(columns)).data
    else:
        columns, table = np.arange(rows.width), dense(rows.data)
    if measure is Measure.dot:
        return lambda some, factors: iter([(columns, scale * (factors @ table))])
    if isinstance(table, np.ndarray) and measure is not Measure.absolute:
        table = table - table.mean(axis=0)
    of = _absolute_slopes if measure is Measure.absolute else _square_slopes
    return lambda some, factors: iter([(columns, scale * of(table, dense(table[some]), factors))])


def _square_slopes(table: Any, own: Floats, factors: Floats) -> Floats:
    return 2 * dense(factors.sum(axis=1)[:, None] * own - factors @ table)


def _absolute_slopes(table: Any, own: Floats, factors: Floats) -> Floats:
    """Where two values tie the distance has a corner, and the mean of its two slopes is zero."""
    if isinstance(table, np.ndarray):
        signs = (np.sign(own[:, [j]] - column) for j, column in enumerate(table.T))
        return np.column_stack([np.vecdot(factors, sign) for sign in signs])
    # As if every row were zero in the column, and then corrected for those that are not.
    slopes, by_column = dense(np.sign(own) * factors.sum(axis=1)[:, None]), table.tocsc()
    for j in range(table.shape[1]):
        entries = slice(by_column.indptr[j], by_column.indptr[j + 1])
        changes = np.sign(own[:, [j]] - by_column.data[entries]) - np.sign(own[:, [j]])
        slopes[:, j] += np.vecdot(factors[:, by_column.indices[entries]], changes)
    return slopes


def _differences(rows: NumericRows, expression: ex.Expression) -> Gradient:
    table, gram = dense(rows.data), gram_of(rows, expression)
    steps = _STEP * np.where(np.ptp(table, axis=0) > 0, np.ptp(table, axis=0), 1)
    stored = SparseRows.from_dense if isinstance(rows, SparseRows) else DenseRows

    def sums(points: Floats, factors: Floats) -> Floats:
        values = gram.against(stored(points)).block(np.arange(len(rows)), np.arange(len(points)))
        return dense(np.einsum("as,sa->a", factors, values))

    def terms(some: Indices, factors: Floats) -> Iterator[tuple[Indices, Floats]]:
        for column, step in enumerate(steps):
            above, below = table[some], table[some]
            above[:, column] += step
            below[:, column] -= step
            slopes = (sums(above, factors) - sums(below, factors)) / (2 * step)
            yield np.array([column]), slopes[:, None]

    return terms
