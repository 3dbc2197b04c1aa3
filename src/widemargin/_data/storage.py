"""The three ways in which rows are stored. None of them writes to the caller's data."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Hashable
from functools import singledispatch
from typing import Any, ClassVar, Self

import numpy as np

from widemargin import _native
from widemargin._runtime.properties import cached_property
from widemargin._types import Array, Floats, Indices, Precision

_MAX_WIDTH = np.iinfo(np.int32).max


class Rows(ABC):
    """A batch of rows. `data` is the batch as an array, a CSR matrix or the objects themselves.

    `names` are those of the columns, if the rows came from a data frame.
    `original` is a table of numbers as the user gave it, where a kernel function is to see that.
    Rows that are not `local` are a checked table of numbers that other processes or a device hold.
    """

    local: ClassVar[bool] = True
    names: tuple[Any, ...] | None = None
    original: "ObjectRows | None" = None

    @property
    @abstractmethod
    def data(self) -> Any: ...

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def take(self, rows: Indices) -> Self:
        """Return a copy of some rows."""

    def subset(self, rows: Indices) -> Self:
        """Like `take`, but rows on a device stay there."""
        return self.take(rows)

    @property
    def home(self) -> Hashable:
        """What tells the device of the rows from others; None for the host."""
        return None

    def alongside(self, rows: "Rows") -> "Rows":
        """Return some rows of the host on the device of these."""
        return rows

    @property
    def given(self) -> Any:
        return self.data if self.original is None else self.original.data

    def _part(self, part: Self, rows: Indices) -> Self:
        if self.original is not None:
            part.original = self.original.take(rows)
        return part


class NumericRows(Rows):
    """Rows of float32 or float64 numbers, which native loops can read."""

    width: int
    values: Array

    @property
    @abstractmethod
    def native(self) -> _native.Matrix: ...

    @abstractmethod
    def dense(self) -> Array:
        """Return the rows as a 2-D array, without a copy if they are one."""


class DenseRows(NumericRows):
    """A C-ordered 2-D array."""

    def __init__(self, values: Any, names: Any = None) -> None:
        self.values = _as_floats(values)
        self.names = None if names is None else tuple(names)
        self.width = self.values.shape[1]

    @property
    def data(self) -> Array:
        return self.values

    @cached_property
    def native(self) -> _native.Matrix:
        return _native.dense_matrix(self.values)

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Indices) -> Self:
        return self._part(type(self)(self.values[rows], self.names), rows)

    def dense(self) -> Array:
        return self.values


class SparseRows(NumericRows):
    """The parts of a CSR matrix without duplicate entries. SciPy is imported only for `data`."""

    def __init__(self, values: Array, columns: Array, starts: Array, width: int) -> None:
        if width > _MAX_WIDTH:
            raise ValueError(
                f"X has {width} columns, and at most {_MAX_WIDTH} are supported. "
                "Drop the empty columns or hash the features into fewer."
            )
        self.values = _as_floats(values)
        self.columns = np.ascontiguousarray(columns, np.int32)
        self.starts = np.ascontiguousarray(starts, np.int64)
        self.width = width

    @classmethod
    def from_scipy(cls, matrix: Any) -> Self:
        source = matrix.tocsr()
        _check_structure(source)
        # A twin over the same arrays, since asking for the format caches the answer on the object.
        twin = type(source)((source.data, source.indices, source.indptr), shape=source.shape)
        if not twin.has_canonical_format:
            twin = twin.astype(_as_floats(twin.data[:0]).dtype)
            twin.sum_duplicates()
        return cls(twin.data, twin.indices, twin.indptr, twin.shape[1])

    @classmethod
    def from_dense(cls, table: Array) -> Self:
        rows, columns = table.nonzero()
        starts = np.searchsorted(rows, np.arange(len(table) + 1))
        return cls(table[rows, columns], columns, starts, table.shape[1])

    @classmethod
    def from_rows(cls, rows: NumericRows) -> Self:
        return rows if isinstance(rows, cls) else cls.from_dense(rows.dense())

    @cached_property
    def data(self) -> Any:
        from scipy.sparse import csr_matrix

        return csr_matrix((self.values, self.columns, self.starts), shape=(len(self), self.width))

    @cached_property
    def native(self) -> _native.Matrix:
        return _native.sparse_matrix(self.values, self.columns, self.starts, self.width)

    def __len__(self) -> int:
        return len(self.starts) - 1

    def take(self, rows: Indices) -> Self:
        firsts = self.starts[rows]
        lengths = self.starts[rows + 1] - firsts
        starts = np.concatenate([[0], np.cumsum(lengths)])
        entries = np.arange(starts[-1]) + np.repeat(firsts - starts[:-1], lengths)
        part = type(self)(self.values[entries], self.columns[entries], starts, self.width)
        return self._part(part, rows)

    def dense(self) -> Array:
        result = np.zeros((len(self), self.width), self.values.dtype)
        result[self.entry_rows(), self.columns] = self.values
        return result

    def entry_rows(self) -> Indices:
        """Return the row of each stored value."""
        return np.repeat(np.arange(len(self)), np.diff(self.starts))


class ObjectRows(Rows):
    """Anything that only a kernel understands: strings, graphs, images, a frame of mixed types."""

    def __init__(self, items: Any) -> None:
        self._items: Any = items if hasattr(items, "shape") else list(items)
        if hasattr(self._items, "columns") and len(items.shape) == 2:
            self.names = names_of(items)

    @property
    def data(self) -> Any:
        return self._items

    def __len__(self) -> int:
        return int(self._items.shape[0]) if is_sparse(self._items) else len(self._items)

    def take(self, rows: Indices) -> Self:
        if isinstance(self._items, list):
            items = (self._items[row] for row in rows)
            return type(self)([x.copy() if isinstance(x, list | np.ndarray) else x for x in items])
        if is_sparse(self._items):
            return type(self)(self._items.tocsr()[rows])
        if hasattr(self._items, "num_columns"):  # Arrow's tables index by column.
            return type(self)(self._items.take(rows))
        return type(self)(getattr(self._items, "iloc", self._items)[rows])


def names_of(X: Any) -> tuple[Any, ...] | None:
    """Return the names of a data frame's columns. In Arrow, `columns` holds their values."""
    names = X.column_names if hasattr(X, "num_columns") else getattr(X, "columns", None)
    return None if names is None else tuple(names)


def is_sparse(X: Any) -> bool:
    """Tell whether X is a SciPy sparse matrix, without importing SciPy."""
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and sparse.issparse(X)


def dense(matrix: Any) -> Floats:
    """Return an array or a SciPy sparse matrix as a float64 array, without a copy if it is one."""
    return np.asarray(matrix.toarray() if is_sparse(matrix) else matrix, np.float64)


@singledispatch
def columns_of(rows: Rows, positions: list[int], as_given: bool) -> Rows:
    """Return some columns of a table, wherever it lies. `as_given` keeps their type of number."""
    table = rows.data if rows.original is None or is_sparse(rows.data) else rows.given
    if isinstance(table, list):
        table = np.array(table, object if rows.original is None else None)
    picked = getattr(table, "iloc", table)[:, positions]
    part = as_rows(picked)
    return (
        with_original(part, np.asarray(picked))
        if as_given and isinstance(part, DenseRows)
        else part
    )


@singledispatch
def constant_column(rows: Rows) -> Rows:
    """Return a 1 for each row, wherever they lie."""
    return DenseRows(np.ones((len(rows), 1)))


def with_original(rows: Rows, X: Any) -> Rows:
    """Let numeric rows remember the X that they were made from, unless it is just the same."""
    if isinstance(rows, NumericRows) and not isinstance(X, Rows):
        kind = (X if hasattr(X, "dtype") else np.asarray(X)).dtype.kind
        if kind == "b":  # A product of booleans would say whether they share a bit, not how many.
            rows.original = ObjectRows(plain(rows))
        elif type(X) is not type(rows.data) or X.dtype != rows.values.dtype:
            rows.original = ObjectRows(X)
    return rows


def plain(rows: Rows) -> Any:
    """Return numbers as a float64 array or CSR matrix, and other rows as they are."""
    return rows.data.astype(np.float64, copy=False) if isinstance(rows, NumericRows) else rows.data


def as_rows(X: Any) -> Rows:
    """Wrap a batch: a table of numbers as dense or sparse rows, anything else as objects."""
    if isinstance(X, Rows):
        return X
    if is_sparse(X):
        return SparseRows.from_scipy(X)
    table = _numeric_table(X)
    return ObjectRows(X) if table is None else DenseRows(table, names_of(X))


def _numeric_table(X: Any) -> Array | None:
    if isinstance(X, list | tuple) and X and isinstance(X[0], str | bytes):
        return None  # An array of long texts would be as wide as the longest.
    if _is_numeric_frame(X):
        # NumPy would make objects of pandas' nullable numbers, and of booleans beside numbers.
        return np.asarray(X.to_numpy(float_type(X), na_value=np.nan))
    try:
        table = np.asarray(X)
    except (ValueError, TypeError):
        return None
    return table if table.ndim == 2 and table.dtype.kind in "biuf" else None


def _is_numeric_frame(X: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return (
        pandas is not None
        and isinstance(X, pandas.DataFrame)
        and all(t.kind in "biuf" for t in X.dtypes)
    )


def float_type(X: Any) -> Precision:
    """Return float32 if that holds every value of X's types exactly, as it does those of bytes."""
    types = list(X.dtypes) if _is_numeric_frame(X) else [getattr(X, "dtype", None)]
    fits = all(isinstance(t, np.dtype) and np.can_cast(t, np.float32) for t in types)
    return np.float32 if fits else np.float64


def _as_floats(values: Any) -> Array | Floats:
    return np.require(values, float_type(values), ["C", "A", "E"])


def _check_structure(matrix: Any) -> None:
    """Refuse a hand-built matrix whose indices would send native loops out of bounds."""
    starts, columns = matrix.indptr, matrix.indices
    ordered = starts[0] == 0 and starts[-1] <= len(columns) and (starts[1:] >= starts[:-1]).all()
    used = columns[: starts[-1]]
    if not ordered or (len(used) and not 0 <= used.min() <= used.max() < matrix.shape[1]):
        raise ValueError(
            f"The sparse matrix is malformed: its indices do not fit its shape {matrix.shape}. "
            "Build it again from its rows and columns."
        )
