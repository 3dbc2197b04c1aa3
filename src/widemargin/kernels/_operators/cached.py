"""A cache of whole kernel rows, for kernels whose values cost more to compute than to fetch."""

import numpy as np

from widemargin import _native
from widemargin._rows import Rows
from widemargin._runtime import threads
from widemargin._runtime.memory import aligned_rows
from widemargin._types import Array, Floats, Indices, Precision
from widemargin.kernels._operators.combined import Combined
from widemargin.kernels._operators.given import combine_rows
from widemargin.kernels._operators.operator import Operator, slices
from widemargin.kernels._operators.symmetric import fill_symmetric

# The cost of a value above which storing it pays.
_WORTH_STORING = 100

# The same for up to this many rows, whose matrix stays in the processor's last cache.
_FEW_ROWS, _WORTH_STORING_FEW = 2500, 40

# With room for fewer rows than this, they would be evicted before their next use.
_FEWEST_ROWS = 64

# Up to this many batches, a fit asks for rows from most of them. The whole matrix, which mirroring
# gives for the price of half its rows, is then cheaper.
_FEW_BATCHES = 20


def with_cache(operator: Operator, rows: Indices, budget: int) -> Operator:
    """Return an operator that is as fast as `budget` bytes allow among some distinct rows."""
    if isinstance(operator, Combined) and (
        partly := operator.storing(lambda part: with_cache(part, rows, budget))
    ):
        return partly
    capacity = min(len(rows), budget // (len(rows) * np.dtype(operator.fastest).itemsize + 128))
    least = _WORTH_STORING_FEW if len(rows) <= _FEW_ROWS else _WORTH_STORING
    if operator.cost < least or capacity < min(len(rows), _FEWEST_ROWS):
        return operator
    return CachedOperator(operator, rows, capacity)


class CachedOperator(Operator):
    """Keeps the most recently used rows, in the inner operator's fastest precision.

    Requests in another precision go to the inner operator, so a float64 certificate never rests on
    stored float32 values. Memory is touched only as rows arrive. One thread may use it at a time.
    """

    def __init__(self, inner: Operator, rows: Indices, capacity: int) -> None:
        self._inner, self._rows = inner, rows
        self.n_sources, self.n_targets = inner.n_sources, inner.n_targets
        self.cost, self.fastest = inner.cost, inner.fastest
        self._values = aligned_rows(capacity, len(rows), inner.fastest)[:, : len(rows)]
        self._column = np.empty(inner.n_targets, np.intp)
        self._column[rows] = np.arange(len(rows))
        self._slot = np.full(inner.n_sources, -1)
        self._owner = np.empty(capacity, np.intp)
        self._last_use = np.zeros(capacity, np.int64)
        self._used = self._clock = 0
        # Rows are computed ahead of need only if all of them fit.
        self._batch = inner.batch if capacity == len(rows) else 1
        self._all_at_once = self._batch > 1 and len(rows) <= _FEW_BATCHES * self._batch

    def diagonal(self) -> Floats:
        return self._inner.diagonal()

    def source_rounding(self) -> Floats:
        return self._inner.source_rounding()

    def target_rounding(self) -> Floats:
        return self._inner.target_rounding()

    def against(self, rows: Rows) -> Operator:
        return self._inner.against(rows)

    def fill(
        self, sources: Indices, targets: Indices, out: Array, places: Indices | None = None
    ) -> None:
        if out.dtype != self.fastest:
            return self._inner.fill(sources, targets, out, places)
        places = np.arange(len(sources)) if places is None else places
        if self._batch > 1:
            self._fetch(np.unique(sources))
        slots = self._slot[sources]
        held, columns = slots >= 0, self._column[targets]
        _native.gather(self._values, slots[held], columns, out, places[held], threads.current())
        return self._inner.fill(sources[~held], targets, out, places[~held])

    def apply(
        self,
        targets: Indices,
        sources: Indices,
        coefficients: Floats,
        dtype: Precision = np.float64,
    ) -> Floats:
        if dtype is not self.fastest:
            return self._inner.apply(targets, sources, coefficients, dtype)
        out, columns = np.zeros(len(targets)), self._column[targets]
        for some in slices(len(sources), len(self._owner)):
            slots = self._fetch(sources[some])
            out += combine_rows(self._values, slots, coefficients[some], columns)
        return out

    def _fetch(self, sources: Indices) -> Indices:
        """Return the slots of some distinct rows, computing those that are not held."""
        self._clock += 1
        slots = self._slot[sources]
        missing = slots < 0
        self._last_use[slots[~missing]] = self._clock
        if missing.any() and self._all_at_once:
            self._store_all()
        elif missing.any():
            self._store(sources[missing])
        return self._slot[sources]

    def _store(self, sources: Indices) -> None:
        if len(sources) < self._batch:
            others = np.setdiff1d(self._rows[self._slot[self._rows] < 0], sources, True)
            sources = np.concatenate([sources, others[: self._batch - len(sources)]])
        slots = self._claim(len(sources))
        self._inner.fill(sources, self._rows, self._values, slots)
        self._slot[sources], self._owner[slots], self._last_use[slots] = slots, sources, self._clock

    def _store_all(self) -> None:
        fill_symmetric(self._inner, self._rows, self._values)
        self._slot[self._rows] = self._claim(len(self._rows))
        self._owner[:] = self._rows

    def _claim(self, count: int) -> Indices:
        unused = np.arange(self._used, min(self._used + count, len(self._owner)))
        evicted = unused[:0]
        if len(unused) < count:
            evicted = np.argsort(self._last_use[: self._used], kind="stable")[: count - len(unused)]
            self._slot[self._owner[evicted]] = -1
        self._used += len(unused)
        return np.concatenate([unused, evicted])
