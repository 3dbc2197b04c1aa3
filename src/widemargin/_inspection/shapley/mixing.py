"""Rows that take some columns from one row, and the others from a row of the background."""

from typing import Any

import narwhals as nw
import numpy as np
from scipy import sparse

from widemargin._data import dense
from widemargin._types import Array, Indices, Mask


class Mixer:
    """Mixes the first row of a table with the others, in the table's own type.

    Attributes
    ----------
    columns : int array
        Those that a mask has entries for. The others are zero in every row.
    differs : (background, columns) bool
        False only where a background row is known to agree with the first.
    """

    def __init__(self, table: Any) -> None:
        self._kind, self._width = type(table), table.shape[1]
        self._sparse, self.columns = sparse.issparse(table), np.arange(self._width)
        if self._sparse:
            self.columns = np.unique(table.indices).astype(np.intp)
            table = dense(table[:, self.columns])
        self._table = nw.from_native(table, eager_only=True, pass_through=True)
        self.differs: Mask = np.ones((table.shape[0] - 1, len(self.columns)), bool)
        if isinstance(table, np.ndarray) and table.dtype != object:
            self.differs = table[1:] != table[0]

    def mixed(self, others: Indices, taken: Mask) -> Any:
        """Return some background rows, with the first row's values where a mask is true."""
        table = self._table
        if isinstance(table, nw.DataFrame):
            picks = np.where(taken, 0, others[:, None] + 1).T
            parts = [table[rows, [place]] for place, rows in enumerate(picks)]
            return nw.concat(
                [nw.maybe_reset_index(part) for part in parts], how="horizontal"
            ).to_native()
        rows: Array = np.where(taken, table[0], table[others + 1])
        if not self._sparse:
            return rows
        narrow = sparse.csr_array(rows)
        arrays = narrow.data, self.columns[narrow.indices].astype(np.int32), narrow.indptr
        return self._kind(arrays, shape=(len(rows), self._width))
