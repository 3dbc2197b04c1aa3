"""The form in which rows are fastest to multiply, chosen from their density alone."""

import threading
from dataclasses import dataclass, field
from typing import Self, TypeVar

import numpy as np

from widemargin import _native
from widemargin._data import DenseRows, NumericRows, Rows, SparseRows
from widemargin._data.moments import squared_norms
from widemargin._runtime import threads
from widemargin._runtime.properties import cached_property
from widemargin._types import Floats, Indices

Batch = TypeVar("Batch", bound=Rows)

# Rows looked at to judge density and centre.
_SAMPLE = 512

# A stored value costs this many dense ones, plus a fixed cost per row for the loop's end.
_SPARSE_VALUE_COST = 2.0
_SPARSE_ROW_COST = 10

# Where each row repeats one value, at most this often, products are counts in a byte. A stored
# value then costs less than a dense one.
_MOST_COUNTED = 255

# Below this many values, choosing a form takes longer than it can save.
_TINY = 20_000

# Up to this width every column is multiplied as a vector; past it, those in this share of rows.
_NARROW = 256
_FREQUENT_SHARE = 0.02
_MOST_FREQUENT = 1536


@dataclass(frozen=True)
class Arranged:
    """Rows as the native tiles take them."""

    head: NumericRows
    tail: SparseRows | None
    _copies: list[DenseRows] = field(default_factory=list)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def __len__(self) -> int:
        return len(self.head)

    @cached_property
    def countable(self) -> bool:
        return isinstance(self.head, SparseRows) and _repeats_one_value(self.head)

    def natives(self) -> tuple[_native.Matrix, _native.Matrix | None]:
        return self.head.native, None if self.tail is None else self.tail.native

    def squared_norms(self, shift: Floats | None) -> Floats:
        norms = squared_norms(self.head, shift)
        return norms if self.tail is None else norms + squared_norms(self.tail)

    def rounded(self, shift: Floats | None) -> _native.Matrix | None:
        """Return dense float64 rows less their one shift, as a copy in float32."""
        rows = self.head
        if not isinstance(rows, DenseRows) or rows.values.dtype == np.float32:
            return None
        with self._lock:
            if not self._copies:
                values = np.empty(rows.values.shape, np.float32)
                _native.shifted_copy(rows.native, shift, values, threads.current())
                self._copies.append(DenseRows(values))
            return self._copies[0].native


@dataclass(frozen=True)
class Layout:
    """Dense, or sparse with the `frequent` columns apart. `cost` is per product of two rows."""

    frequent: Indices | None
    cost: float

    @classmethod
    def dense(cls, rows: NumericRows) -> Self:
        return cls(None, rows.width)

    @classmethod
    def fastest(cls, rows: NumericRows) -> Self:
        if rows.width and (len(rows) * rows.width < _TINY or rows.width <= _SPARSE_ROW_COST):
            return cls.dense(rows)
        sample = sample_of(rows)
        count = max(1, len(sample))
        cost = _SPARSE_VALUE_COST * np.count_nonzero(sample.values) / count + _SPARSE_ROW_COST
        if 0 < rows.width <= cost and not _pays_to_count(sample):
            return cls.dense(rows)
        if rows.width <= _NARROW:
            return cls(np.arange(rows.width), cost)
        used = sample.columns if isinstance(sample, SparseRows) else sample.values.nonzero()[1]
        columns, counts = np.unique(used, return_counts=True)
        commonest = np.argsort(-counts, kind="stable")[:_MOST_FREQUENT]
        # In a matrix of moderate width, a rare column in the head costs less than having a tail.
        if rows.width <= _MOST_FREQUENT and len(columns) > rows.width / 2:
            return cls(np.arange(rows.width), cost)
        frequent = commonest[counts[commonest] >= _FREQUENT_SHARE * count]
        return cls(np.sort(columns[frequent]).astype(np.intp), cost)

    def arrange(self, rows: NumericRows) -> Arranged:
        if self.frequent is None:
            return Arranged(rows if isinstance(rows, DenseRows) else DenseRows(rows.dense()), None)
        if isinstance(rows, SparseRows) and len(self.frequent) == rows.width:
            return Arranged(rows, None)
        starts = np.empty((2, len(rows) + 1), np.int64)
        _native.count_split(rows.native, self.frequent, starts, threads.current())
        cut, total = starts[0, -1], starts[:, -1].sum()
        values, columns = np.empty(total), np.empty(total, np.int32)
        _native.fill_split(rows.native, self.frequent, starts, values, columns, threads.current())
        head = SparseRows(values[:cut], columns[:cut], starts[0], len(self.frequent))
        tail = SparseRows(values[cut:], columns[cut:], starts[1], rows.width)
        return Arranged(head, tail if cut < total else None)


def _repeats_one_value(rows: SparseRows) -> bool:
    lengths = np.diff(rows.starts)
    if not 0 < lengths.max(initial=0) <= _MOST_COUNTED:
        return False
    longest = rows.values[rows.starts[(row := lengths.argmax())] : rows.starts[row + 1]]
    if (longest != longest[0]).any():
        return False
    changes = rows.values[1:] != rows.values[:-1]
    changes[rows.starts[(rows.starts > 0) & (rows.starts <= len(changes))] - 1] = False
    return not changes.any()


def _pays_to_count(sample: NumericRows) -> bool:
    if sample.width < 3 * _SPARSE_ROW_COST:
        return False
    first = sample.take(np.arange(min(2, len(sample))))
    return all(_repeats_one_value(SparseRows.from_rows(rows)) for rows in (first, sample))


def sample_of(rows: Batch, count: int = _SAMPLE) -> Batch:
    """Return rows spread evenly over a batch, or all of a small one, on the host."""
    if len(rows) <= count:
        return rows if rows.local else rows.take(np.arange(len(rows)))
    return rows.take(np.arange(count) * len(rows) // count)
