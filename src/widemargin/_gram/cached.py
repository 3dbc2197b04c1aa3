"""Stored kernel values, for kernels whose values cost more to compute than to fetch."""

from abc import abstractmethod
from collections.abc import Callable
from functools import singledispatch

import numpy as np

from widemargin import _native
from widemargin._data import NumericRows
from widemargin._gram.combined import Combined
from widemargin._gram.given import combine_rows
from widemargin._gram.gram import Gram, Wrapper, slices
from widemargin._gram.symmetric import fill_symmetric
from widemargin._runtime import threads
from widemargin._runtime.memory import aligned_rows, bordered_square
from widemargin._runtime.properties import cached_property
from widemargin._types import Array, Floats, Indices, Precision

# The cost of a value above which storing its row pays.
_WORTH_A_ROW = 100

# With room for fewer rows than this, they would be evicted before their next use.
FEWEST_ROWS = 64

# A Gram whose calls pay only from this many rows on has rows stored before they are needed.
_LARGE_BATCH = 512

# Up to this many rows or batches, a fit asks for so many rows that the whole matrix is cheaper:
# mirroring gives it for the price of half of them. With few rows, that pays from a lower cost on.
_FEW_ROWS, _FEW_BATCHES, _WORTH_THE_WHOLE = 2500, 20, 60


@singledispatch
def with_cache(gram: Gram, rows: Indices, budget: int, fits: int = 1) -> Gram:
    """Return a square Gram that is as fast as `budget` bytes allow among some distinct rows.

    `fits` is the number of problems that will be solved on all of these rows. What is stored
    already stays as it is.
    """
    if isinstance(gram, StoringGram) or gram.native:
        return gram
    if isinstance(gram, Combined) and (
        partly := gram.storing(lambda part: with_cache(part, rows, budget, fits))
    ):
        return partly
    few_rows = len(rows) <= _FEW_ROWS and fits * gram.cost >= _WORTH_THE_WHOLE
    few_batches = len(rows) <= _FEW_BATCHES * gram.batch and gram.cost >= _WORTH_A_ROW
    room = _capacity(gram, rows, budget) == len(rows)
    if (few_rows or few_batches) and room and not gram.working_set_size:
        return WholeGram(gram, rows, gram.fastest)
    return with_recent_rows(gram, rows, budget)


def with_recent_rows(gram: Gram, targets: Indices, budget: int) -> Gram:
    """Like `with_cache` for a Gram of any shape: it computes only rows that are asked for."""
    capacity = _capacity(gram, targets, budget)
    if gram.cost < _WORTH_A_ROW or capacity < min(len(targets), FEWEST_ROWS):
        return gram
    return CachedGram(gram, targets, capacity)


def _capacity(gram: Gram, rows: Indices, budget: int) -> int:
    return min(len(rows), budget // (len(rows) * np.dtype(gram.fastest).itemsize + 128))


class StoringGram(Wrapper):
    """Keeps values against some rows in one precision, which becomes its fastest.

    Requests in another precision go to the inner gram, so a float64 certificate never rests on
    stored float32 values. One thread may use it at a time.
    """

    _values: Array

    def __init__(self, inner: Gram, rows: Indices, dtype: Precision) -> None:
        super().__init__(inner)
        self._rows, self.fastest = rows, dtype
        self._column = np.empty(inner.n_targets, np.intp)
        self._column[rows] = np.arange(len(rows))

    @property
    def features(self) -> NumericRows | None:
        return self._inner.features

    def fill(
        self, sources: Indices, targets: Indices, out: Array, places: Indices | None = None
    ) -> None:
        if out.dtype != self.fastest:
            return self._inner.fill(sources, targets, out, places)
        places = np.arange(len(sources)) if places is None else places
        held, columns = (slots := self._slots(sources, False)) >= 0, self._column[targets]
        _native.gather(self._values, slots[held], columns, out, places[held], threads.current())
        return None if held.all() else self._inner.fill(sources[~held], targets, out, places[~held])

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
        for some in slices(len(sources), len(self._values)):
            slots = self._slots(sources[some], True)
            out += combine_rows(self._values, slots, coefficients[some], columns)
        return out

    @abstractmethod
    def _slots(self, sources: Indices, needed: bool) -> Indices:
        """Return where `_values` has some rows. One that is not `needed` may be missing: -1."""


class WholeGram(StoringGram):
    """Computes the whole matrix among its rows when a value is first asked for."""

    def stored_square(self, rows: Indices, dtype: Precision) -> Array | None:
        return self._square if dtype is self.fastest and np.array_equal(rows, self._rows) else None

    @cached_property
    def _square(self) -> Array:
        square = bordered_square(size := len(self._rows), self.fastest)
        fill_symmetric(self._inner, self._rows, square[:size, :size])
        return square

    @cached_property
    def _values(self) -> Array:  # type: ignore[override]
        return self._square[:, : len(self._rows)]

    def _slots(self, sources: Indices, needed: bool) -> Indices:
        return self._column[sources]


class CachedGram(StoringGram):
    """Keeps the most recently used rows. Memory is touched only as they arrive."""

    def __init__(self, inner: Gram, rows: Indices, capacity: int) -> None:
        super().__init__(inner, rows, inner.fastest)
        self._values = aligned_rows(capacity, len(rows), inner.fastest)[:, : len(rows)]
        self._slot = np.full(inner.n_sources, -1)
        self._owner = np.empty(capacity, np.intp)
        self._last_use = np.zeros(capacity, np.int64)
        self._used = self._clock = 0
        self._likely: Callable[[], Indices] | None = None
        # Where a call costs as much as a working set's rows, they are stored before they move.
        self._eager = inner.batch >= _LARGE_BATCH and capacity == len(rows)

    def anticipate(self, likely: Callable[[], Indices]) -> None:
        self._likely = likely

    def _slots(self, sources: Indices, needed: bool) -> Indices:
        if not (needed or self._eager):
            return self._slot[sources]
        self._clock += 1
        slots = self._slot[sources]
        missing = slots < 0
        self._last_use[slots[~missing]] = self._clock
        if missing.any():
            self._store(np.unique(sources[missing]))
        return self._slot[sources]

    def _store(self, sources: Indices) -> None:
        """Compute some rows and, while there is room, the likeliest others to fill a batch."""
        spare = min(self._inner.batch, len(self._owner) - self._used) - len(sources)
        if spare > 0 and (self._likely or self._eager):
            others = self._likely() if self._likely else self._rows
            others = others[self._slot[others] < 0][: spare + len(sources)]
            sources = np.concatenate([sources, others[~np.isin(others, sources)][:spare]])
        slots = self._claim(len(sources))
        self._inner.fill(sources, self._rows, self._values, slots)
        self._slot[sources], self._owner[slots], self._last_use[slots] = slots, sources, self._clock

    def _claim(self, count: int) -> Indices:
        unused = np.arange(self._used, min(self._used + count, len(self._owner)))
        evicted = unused[:0]
        if len(unused) < count:
            evicted = np.argsort(self._last_use[: self._used], kind="stable")[: count - len(unused)]
            self._slot[self._owner[evicted]] = -1
        self._used += len(unused)
        return np.concatenate([unused, evicted])
