"""Rows of features that are too many to keep, and a bounded store of the ones in use."""

from collections.abc import Callable
from functools import singledispatch
from typing import Protocol

import numpy as np

from widemargin._data.storage import DenseRows, Rows
from widemargin._types import Array, Floats, Indices, Precision


class Features(Protocol):
    """A matrix H of shape (count, rank), wherever its rows live. Indices come in ascending order.

    Products should cost far less per row than `fill` does.
    """

    count: int
    rank: int

    def times(self, rows: Indices, weights: Floats) -> Floats:
        """Return H[rows] @ weights."""

    def sum(self, rows: Indices, factors: Floats) -> Floats:
        """Return factors @ H[rows]."""

    def fill(self, rows: Indices, out: Array, places: Indices) -> None:
        """Write H[rows] to out[places]."""


@singledispatch
def features_of(rows: Rows, make: Callable[[Rows], Features], rank: int) -> Features:
    """Return the `rank` features that `make` gives to some rows, wherever they lie."""
    return make(rows)


class FeatureStore:
    """A table with up to `capacity` rows of H, and `spare` more for the caller's own use.

    With `keep_rows`, rows stay after their use for as long as there is room.
    """

    def __init__(
        self, features: Features, capacity: int, spare: int, dtype: Precision, *, keep_rows: bool
    ) -> None:
        self.features, self.capacity, self._keep_rows = features, capacity, keep_rows
        self.table = DenseRows(np.empty((capacity + spare, features.rank), dtype))
        self._owners = np.full(capacity, -1)
        self._places = np.full(features.count, -1)

    def hold(self, rows: Indices) -> Indices:
        """Make sure that these rows are in the table, and return their places."""
        places = self._places[rows]
        missing = rows[places < 0]
        free = np.ones(self.capacity, bool)
        free[places[places >= 0]] = False
        room = np.flatnonzero(free)
        if self._keep_rows:
            room = room[np.argsort(self._owners[room] >= 0, kind="stable")]
        room = room[: len(missing)]
        evicted = self._owners[room]
        self._places[evicted[evicted >= 0]] = -1
        self._owners[room], self._places[missing] = missing, room
        self.features.fill(missing, self.table.values, room)
        return self._places[rows]
