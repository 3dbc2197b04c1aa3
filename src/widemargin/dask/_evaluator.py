"""A worker's side of the kernel: from rows that it is sent to the rows that it keeps."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from distributed import get_worker

from widemargin._data import NumericRows, Rows
from widemargin._gram.build import gram_of
from widemargin._gram.cached import with_recent_rows
from widemargin._gram.expression import Expression
from widemargin._gram.gram import Gram, InDouble
from widemargin._runtime import memory
from widemargin._types import Array, Floats, Indices, Precision
from widemargin.dask._pieces import as_numbers

# The share of a worker's memory limit that its cache may fill; Dask starts to spill at 0.6.
_CACHE_SHARE = 0.25


@dataclass(frozen=True)
class Profile:
    """What the solver needs to know of a shard's Gram."""

    diagonal: Floats
    source_rounding: Floats
    target_rounding: Floats
    fastest: Precision
    cost: float


class Evaluator:
    """A kernel whose targets are a shard's rows. `n_rows` counts those of all shards."""

    def __init__(
        self, rows: NumericRows, expression: Expression, n_rows: int, cache_size: float | None
    ) -> None:
        self._rows, self._expression, self._own = rows, expression, gram_of(rows, expression)
        # Only a Gram that can change its sources keeps to the rounding that it has stated.
        steady = self._own.from_sources(rows.take(np.arange(1))) is not None
        self._fastest = self._own.fastest if steady else np.float64
        self._sent = _SentRows(self._own, n_rows, self._fastest)
        self._cached = with_recent_rows(self._sent, np.arange(len(rows)), _budget(cache_size))

    def profile(self) -> Profile:
        own = self._own
        roundings = own.source_rounding(), own.target_rounding()
        return Profile(own.diagonal(), *roundings, self._fastest, own.cost)

    def apply(
        self, targets: Indices, sources: Indices, table: Any, coefficients: Floats, dtype: Precision
    ) -> Floats:
        """Apply the kernel from `table`, which holds the rows `sources` of X, in rising order."""
        sent = as_numbers(table)
        if (gram := self._own.from_sources(sent)) is None:
            gram = InDouble(gram_of(sent, self._expression).against(self._rows))
        self._sent.gram, self._sent.sources = gram, sources
        return self._cached.apply(targets, sources, coefficients, dtype)


class _SentRows(Gram):
    """A Gram from the rows that the client last sent to the shard's own.

    It numbers its sources by their rows in X, so that a cache recognises them in a later call.
    """

    def __init__(self, gram: Gram, n_rows: int, fastest: Precision) -> None:
        self.gram, self.sources = gram, np.empty(0, np.intp)
        self.n_sources, self.n_targets = n_rows, gram.n_targets
        self.cost, self.fastest = gram.cost, fastest

    def fill(
        self, sources: Indices, targets: Indices, out: Array, places: Indices | None = None
    ) -> None:
        self.gram.fill(np.searchsorted(self.sources, sources), targets, out, places)

    def apply(
        self,
        targets: Indices,
        sources: Indices,
        coefficients: Floats,
        dtype: Precision = np.float64,
    ) -> Floats:
        own = np.searchsorted(self.sources, sources)
        return self.gram.apply(targets, own, coefficients, dtype)

    def diagonal(self) -> Floats:
        raise TypeError("A shard does not know the diagonal of other shards' rows.")

    def against(self, rows: Rows) -> Gram:
        raise TypeError("A shard's targets are its own rows.")


def _budget(cache_size: float | None) -> int:
    budget, limit = memory.budget(cache_size), get_worker().memory_manager.memory_limit
    return min(budget, int(_CACHE_SHARE * limit)) if limit and cache_size is None else budget
