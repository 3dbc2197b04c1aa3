"""Rows of kernel values that are kept on the device."""

import numpy as np

from widemargin._data import NumericRows, dense
from widemargin._data.device import spans
from widemargin._gram.cached import with_cache
from widemargin._gram.device import fused
from widemargin._gram.device.gram import DeviceGram, combined
from widemargin._gram.gram import Gram, Wrapper, slices
from widemargin._runtime.device import DeviceArray
from widemargin._runtime.properties import cached_property
from widemargin._types import Array, Floats, Indices, Precision

# The cost of a value, about that of 250 columns, above which storing its row pays.
_WORTH_A_ROW = 8

# With room for fewer rows than this, they would be evicted before their next use.
_FEWEST_ROWS = 64

# A problem takes this share of the budget that is left, since others may run beside it.
_SHARE = 0.5


@with_cache.register
def _with_cache(gram: DeviceGram, rows: Indices, budget: int, fits: int = 1) -> Gram:
    """The budget that counts is the device's. One working set has no use for rows."""
    device, size = gram.device.computing(gram.fastest), np.dtype(gram.fastest).itemsize
    capacity = min(len(rows), int(_SHARE * device.room) // (size * len(rows)))
    useful = gram.cost >= _WORTH_A_ROW and len(rows) > (gram.working_set_size or 0)
    if not useful or capacity < _FEWEST_ROWS:
        return gram
    cache = DeviceCache(gram, rows, capacity)
    return cache if device.reserve(capacity * size * len(rows), cache) else gram


class DeviceCache(Wrapper):
    """Keeps the latest rows that were summed, against some `rows`. One thread may use it.

    The standard can write only to a run of places, so the oldest rows go, and not the least used.
    """

    _inner: DeviceGram

    def __init__(self, inner: DeviceGram, rows: Indices, capacity: int) -> None:
        super().__init__(inner)
        self.working_set_size, self._rows = inner.working_set_size, rows
        self._device = inner.device.computing(inner.fastest)
        self._column = np.empty(inner.n_targets, np.intp)
        self._column[rows] = np.arange(len(rows))
        self._slot, self._owner = np.full(inner.n_sources, -1), np.full(capacity, -1)
        self._next = 0

    @property
    def features(self) -> NumericRows | None:
        return self._inner.features

    def fill(
        self, sources: Indices, targets: Indices, out: Array, places: Indices | None = None
    ) -> None:
        self._inner.fill(sources, targets, out, places)

    def apply(
        self,
        targets: Indices,
        sources: Indices,
        coefficients: Floats,
        dtype: Precision = np.float64,
    ) -> Floats:
        if dtype is not self.fastest or len(sources) == 0:
            return self._inner.apply(targets, sources, coefficients, dtype)
        held = np.flatnonzero(self._slot[sources] >= 0)
        new, total = np.delete(np.arange(len(sources)), held), 0.0
        with self._device.working():
            if len(held):  # First, since the new rows may take their places.
                total = self._sums(sources[held], coefficients[held])
            for some in slices(len(new), len(self._owner)):
                self._store(sources[new[some]])
                total = total + self._sums(sources[new[some]], coefficients[new[some]])
            sums = self._device.get(total, passing=True)
        return dense(sums[0, self._column[targets]])

    @cached_property
    def _values(self) -> DeviceArray:
        return self._device.empty((len(self._owner), len(self._rows)), self.fastest)

    @cached_property
    def _targets(self) -> DeviceArray:
        return self._device.put_indices(self._rows)

    def _store(self, sources: Indices) -> None:
        first = self._next if self._next + len(sources) <= len(self._owner) else 0
        self._next = first + len(sources)
        evicted = self._owner[first : self._next]
        self._slot[evicted[evicted >= 0]] = -1
        self._owner[first : self._next], self._slot[sources] = sources, range(first, self._next)
        there = self._device.put_indices(sources)
        down, across = self._inner.tiles(len(sources), len(self._rows), self.fastest)
        for some in down:
            for part in across:
                tile = self._inner.values(there[some], self._targets[part], self.fastest)
                self._values[first + some.start : first + some.stop, part] = tile

    def _sums(self, sources: Indices, coefficients: Floats) -> DeviceArray:
        device = self._device
        slots = device.put_indices(self._slot[sources])
        line = device.put(coefficients[None], device.widest)
        if device.runs_cuda:
            return fused.combine(device, line, self._values, slots)
        terms = (
            combined(device, line[:, some], device.take(self._values, slots[some]))
            for some in spans(len(sources), device.tile_values // len(self._rows))
        )
        return sum(terms, next(terms))
