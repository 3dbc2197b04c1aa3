"""Grams over values that the user supplies: a matrix, or a function of two batches."""

import copy
from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np

from widemargin import _native
from widemargin._data import DenseRows, Rows
from widemargin._gram.gram import BLOCK_VALUES, Gram, put_rows, slices
from widemargin._runtime import threads
from widemargin._runtime.properties import cached_property
from widemargin._types import Array, Floats, Indices, Precision

# What a value from a Python function is assumed to cost: always worth storing.
_FUNCTION_COST = 1e4

# Rows per call when only the diagonal is wanted.
_DIAGONAL_ROWS = 32


class MatrixGram(Gram):
    """A square, symmetric matrix of kernel values."""

    cost = 1.0

    def __init__(self, matrix: Array) -> None:
        self._matrix = matrix
        self.n_sources = self.n_targets = len(matrix)

    def fill(
        self, sources: Indices, targets: Indices, out: Array, places: Indices | None = None
    ) -> None:
        if out.dtype == self._matrix.dtype:
            _native.gather(self._matrix, sources, targets, out, places, threads.current())
        else:
            put_rows(self._matrix[np.ix_(sources, targets)], out, places)

    def apply(
        self,
        targets: Indices,
        sources: Indices,
        coefficients: Floats,
        dtype: Precision = np.float64,
    ) -> Floats:
        return combine_rows(self._matrix, sources, coefficients, targets)

    def diagonal(self) -> Floats:
        return self._matrix.diagonal().astype(np.float64)


class FunctionGram(Gram):
    """function(A, B), the matrix of values between two batches."""

    cost = _FUNCTION_COST

    def __init__(self, function: Callable[[Rows, Rows], Floats], rows: Rows) -> None:
        self._function = function
        self._sources = self._targets = rows
        self.n_sources = self.n_targets = len(rows)

    def against(self, rows: Rows) -> Self:
        other = copy.copy(self)
        other._targets, other.n_targets = rows, len(rows)
        return other

    def fill(
        self, sources: Indices, targets: Indices, out: Array, places: Indices | None = None
    ) -> None:
        if len(sources) == 0:
            return
        batch = self._sources.take(sources)
        for part in slices(len(targets), 16 * BLOCK_VALUES // len(sources)):
            # Targets first: scikit-learn also calls kernel(new rows, training rows).
            values = self._call(self._targets.take(targets[part]), batch)
            put_rows(values.T, out[:, part], places)

    def whole(self) -> Floats:
        """Return the matrix of all values, from one call."""
        return self._call(self._sources, self._sources)

    def diagonal(self) -> Floats:
        return self._diagonal

    def target_rounding(self) -> Floats:
        if self._targets is self._sources:
            return super().target_rounding()
        return FunctionGram(self._function, self._targets).target_rounding()

    @cached_property
    def _diagonal(self) -> Floats:
        rows = np.arange(self.n_sources)
        batches = [self._sources.take(rows[part]) for part in slices(len(rows), _DIAGONAL_ROWS)]
        return np.concatenate([self._call(batch, batch).diagonal() for batch in batches])

    def _call(self, left: Rows, right: Rows) -> Floats:
        values = self._function(left, right)
        if values.shape != (len(left), len(right)):
            raise ValueError(
                f"The kernel function returned shape {values.shape} for batches of {len(left)} and "
                f"{len(right)} rows. It must return the {len(left)} x {len(right)} matrix of "
                "values between the rows of its first argument and those of its second."
            )
        if not np.isfinite(values).all():
            raise ValueError(
                "The kernel function returned NaN or infinity. Check it for overflow and division "
                "by zero, and X for missing values."
            )
        return values


class ColumnGram(FunctionGram):
    """At prediction, where a source names a column among the values against all training rows.

    The targets are those values, or else what a function makes of them and the whole `context`.
    """

    def __init__(self, columns: Indices, function: Any, context: Rows) -> None:
        super().__init__(function, context)
        self._columns, self.n_sources = columns, len(columns)

    def fill(
        self, sources: Indices, targets: Indices, out: Array, places: Indices | None = None
    ) -> None:
        rows, columns = self._targets, self._columns[sources]
        if self._function is not None:
            values = self._call(rows.take(targets), self._sources)[:, columns]
        elif isinstance(rows, DenseRows) and rows.width > self._columns.max():
            values = rows.values[np.ix_(targets, columns)]
        else:
            raise ValueError("A precomputed kernel needs a dense column for each training row.")
        put_rows(values.T, out, places)

    def _blocks(self, sources: int, targets: int) -> Iterator[tuple[slice, slice]]:
        for part in slices(targets, 16 * BLOCK_VALUES // max(sources, len(self._sources))):
            yield slice(None), part


def combine_rows(matrix: Array, rows: Indices, coefficients: Floats, columns: Indices) -> Floats:
    """Return coefficients @ matrix[rows][:, columns], summed in float64."""
    # Picking columns touches most cache lines anyway, unless there are very few of them.
    whole = 8 * len(columns) > matrix.shape[1]
    out = np.zeros(matrix.shape[1] if whole else len(columns))
    _native.combine(matrix, rows, coefficients, None if whole else columns, out, threads.current())
    return out[columns] if whole else out
