"""Rows as a linear model sees them: a subset, with a constant column, read in float64."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import singledispatch
from typing import Self

import numpy as np

from widemargin import _native
from widemargin._data.storage import DenseRows, NumericRows, Rows, SparseRows
from widemargin._runtime import blas, threads
from widemargin._runtime.properties import cached_property
from widemargin._types import Array, Floats, Indices

# Multiplications in one native call: about a tenth of a second, so that Ctrl-C is heard.
_CALL_WORK = 2**30
# Columns that are widened to float64 and multiplied at a time: enough for BLAS to run at speed.
_STRIP = 1024
# From this many weight vectors on, a matrix product beats a pass over the rows for each.
_WORTH_A_PRODUCT = 3
# Entries of X in one such product. The split ignores the threads, so they change no bit.
_BLOCK_ENTRIES = 2**18
# With at most this share of entries in use, sparse loops win and their copy is the smaller one.
_SPARSE_SHARE = 0.25
# Fewer entries than this stay in the cache, where dense loops are fast anyway.
_WORTH_COMPRESSING = 2**18
# A vector of this width costs less than finding out which columns it needs.
_NARROW = 2**14
# A column this many times its range away from zero loses half of float64's digits in X' X.
FAR = 1e3
# Kernel values square a column's distance from zero, so a few half-ranges already cost digits.
FAR_FOR_PRODUCTS = 4.0
# Rows that are enough to tell whether a column is far from zero, or mostly zero.
_SAMPLE = 256


@dataclass(frozen=True)
class Design:
    """The matrix whose rows are `rows[subset]`, each followed by the value `bias`."""

    rows: NumericRows
    bias: float = 0.0
    subset: Indices | None = None

    def __len__(self) -> int:
        return len(self.rows if self.subset is None else self.subset)

    @property
    def width(self) -> int:
        return self.rows.width + 1

    @property
    def row_length(self) -> float:
        """The mean number of stored entries in a row."""
        return 1 + self.rows.values.size / max(1, len(self.rows))

    @property
    def native(self) -> tuple[_native.Matrix, Indices | None, float]:
        return self.rows.native, self.subset, self.bias

    def take(self, rows: Indices) -> Self:
        """Return a view of some rows."""
        return replace(self, subset=rows if self.subset is None else self.subset[rows])

    def times(self, weights: Floats) -> Floats:
        """Return X w."""
        if weights[-1] == 0 and not weights.any():
            return np.zeros(len(self))
        out = np.empty(len(self))
        _native.row_products(self.native, weights, out, threads.current())
        return out

    def times_many(self, weights: Floats) -> Floats:
        """Return X w for each row w of `weights`, without the constant column: (w, rows)."""
        out = np.empty((len(weights), len(self)))
        if len(weights) < _WORTH_A_PRODUCT or not self.rows.local:
            for own, products in zip(weights, out, strict=True):
                products[:] = self.times(np.append(own, 0.0))
            return out
        table, step = self.rows.data, max(64, int(_BLOCK_ENTRIES / self.row_length))
        columns = weights.T if isinstance(self.rows, DenseRows) else np.ascontiguousarray(weights.T)

        def multiply(first: int) -> None:
            part = slice(first, first + step)
            block = table[part if self.subset is None else self.subset[part]]
            with np.errstate(over="ignore", invalid="ignore"):
                out[:, part] = (block @ columns).T

        with blas.single_threaded():
            threads.map_jobs(multiply, range(0, len(self), step))
        return out

    def sum(self, factors: Floats, *, squares: bool = False) -> Floats:
        """Return X' factors, or the same for the squared entries. A zero factor costs nothing."""
        out = np.empty(self.width)
        _native.row_sum(self.native, factors, squares, out, threads.current())
        return out

    @cached_property
    def squared_norms(self) -> Floats:
        out = np.empty(len(self))
        _native.row_norms(self.native, out, threads.current())
        return out

    def gram(self, factors: Floats) -> Floats:
        """Return X' diag(factors) X."""
        out = np.zeros((self.width, self.width))
        step = max(256, int(_CALL_WORK / self.row_length**2))
        for first in range(0, len(self), step):
            last = min(len(self), first + step)
            part = self if step >= len(self) else self.take(np.arange(first, last))
            _native.add_gram(part.native, factors[first:last], out, threads.current())
        return out

    def gram_product(self, factors: Floats) -> Callable[[Floats], Floats]:
        """Return the function from v to X' diag(factors) X v."""
        return lambda vector: self.sum(factors * self.times(vector))

    def inner_products(self) -> Floats:
        """Return X X', without the constant column."""
        rows = self.rows if self.subset is None else self.rows.take(self.subset)
        if isinstance(rows, SparseRows):
            table = rows.data.astype(np.float64, copy=False)
            return np.asarray((table @ table.T).toarray())
        products = np.zeros((len(rows), len(rows)))
        for first in range(0, rows.width, _STRIP):
            table = rows.values[:, first : first + _STRIP].astype(np.float64, copy=False)
            products += table @ table.T
        return products

    @cached_property
    def shared_products(self) -> Floats:
        """`inner_products`, kept for all the problems on these rows. Not to be written to."""
        return self.inner_products()


@singledispatch
def design_of(rows: NumericRows, bias: float = 0.0, subset: Indices | None = None) -> Design:
    """Return the design over some rows, wherever they lie."""
    return Design(rows, bias, subset)


def _sample(rows: DenseRows, used: Indices | None = None) -> Array:
    if used is None:
        return rows.values[:: 1 + len(rows) // _SAMPLE]
    return rows.values[used[:: 1 + len(used) // _SAMPLE]]


@singledispatch
def centred(rows: NumericRows, weights: Floats, far: float = FAR) -> tuple[NumericRows, Floats]:
    """Return the rows less a centre, and that centre.

    It is zero except in dense columns that lie `far` half-ranges from zero, among the rows that
    have weight. float32 rows stay so unless that would round them.
    """
    centre = np.zeros(rows.width)
    if not isinstance(rows, DenseRows):
        return rows, centre
    sample = _sample(rows, np.flatnonzero(weights)).astype(float)
    low, high = sample.min(0), sample.max(0)
    nearest = np.clip(0, low, high)
    moved = np.abs(nearest) / far > np.where(high > low, high / 2 - low / 2, 1 / far)
    if not moved.any():
        return rows, centre
    centre[moved] = np.sort(sample[:, moved], axis=0)[len(sample) // 2]
    columns = rows.values[:, moved] - centre[moved]
    exact = np.array_equal(columns.astype(rows.values.dtype), columns)
    values = rows.values.astype(rows.values.dtype if exact else np.float64)
    values[:, moved] = columns
    return DenseRows(values), centre


def centre_of(rows: NumericRows, weights: Floats, far: float) -> Floats:
    """Return the centre that `centred` would take off rows that lie elsewhere, from a sample."""
    used = np.flatnonzero(weights)
    sample = rows.take(used[:: 1 + len(used) // _SAMPLE])
    return centred(sample, np.ones(len(sample)), far)[1]


def used_columns(rows: Rows) -> Indices | None:
    """Return the columns in use, if the rows are sparse and most of their very many are empty."""
    if not isinstance(rows, SparseRows) or rows.width <= max(_NARROW, 2 * len(rows.columns)):
        return None
    return np.union1d(rows.columns, [0]).astype(np.intp)


def on_columns(columns: Indices, rows: Rows) -> SparseRows:
    """Return some columns, which ascend, at a cost that ignores the others."""
    assert isinstance(rows, NumericRows)
    whole = SparseRows.from_rows(rows)
    places = np.searchsorted(columns, whole.columns)
    kept = np.append(columns, -1)[places] == whole.columns
    starts = np.append(0, np.cumsum(kept))[whole.starts]
    return SparseRows(whole.values[kept], places[kept], starts, len(columns))


def compressed(rows: NumericRows) -> NumericRows:
    """Return large dense rows that are mostly zeros as sparse ones, and others as they are."""
    if not isinstance(rows, DenseRows) or rows.values.size < _WORTH_COMPRESSING:
        return rows
    sample = _sample(rows)
    if np.count_nonzero(sample) > _SPARSE_SHARE * sample.size:
        return rows
    starts = np.zeros(len(rows) + 1, np.int64)
    _native.count_entries(rows.native, starts[1:], threads.current())
    np.cumsum(starts, out=starts)
    if starts[-1] > _SPARSE_SHARE * rows.values.size:
        return rows
    values, columns = np.empty(starts[-1], rows.values.dtype), np.empty(starts[-1], np.int32)
    _native.copy_entries(rows.native, starts, values, columns, threads.current())
    return SparseRows(values, columns, starts, rows.width)
