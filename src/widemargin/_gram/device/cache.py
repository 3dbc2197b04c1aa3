"""Rows of kernel values that are kept on the device."""

import numpy as np

from widemargin._data import NumericRows, dense
from widemargin._data.device import spans
from widemargin._gram.cached import FEWEST_ROWS, with_cache
from widemargin._gram.device import fused
from widemargin._gram.device.gram import DeviceGram, combined
from widemargin._gram.gram import Gram, Wrapper, slices
from widemargin._runtime.device import DeviceArray
from widemargin._runtime.properties import cached_property
from widemargin._types import Array, Floats, Indices, Precision

# Storing pays from this cost of a value, that of about 250 columns, and from this cost of a row, at
# which a round's sums take longer than its calls.
_WORTH_A_VALUE, _WORTH_A_ROW = 8, 500_000

# A problem takes this share of the budget that is left, since others may run beside it.
_SHARE = 0.5


@with_cache.register
def _with_cache(gram: DeviceGram, rows: Indices, budget: int, fits: int = 1) -> Gram:
    """The budget that counts is the device's."""
    if gram.cost < _WORTH_A_VALUE or gram.cost * len(rows) < _WORTH_A_ROW:
        return gram
    device, size = gram.device.computing(gram.fastest), np.dtype(gram.fastest).itemsize
    cache = DeviceCache(gram, count := min(len(rows) ** 2, int(_SHARE * device.room) // size))
    return cache if device.reserve(count * size, cache) else gram


class DeviceCache(Wrapper):
    """Keeps up to `count` values: the latest rows that were summed. One thread may use it.

    Rows are kept against the targets that the solver asks for again and again, which are those that
    shrinking has left. Whole rows would cost more than a large fit ever computes. The standard can
    write only to a run of places, so the oldest rows go, and not the least used.
    """

    _inner: DeviceGram

    def __init__(self, inner: DeviceGram, count: int) -> None:
        super().__init__(inner)
        self.working_set_size, self._count = inner.working_set_size, count
        self._device = inner.device.computing(inner.fastest)
        self._targets = self._last = np.empty(0, np.intp)
        self._column, self._slot = np.full(inner.n_targets, -1), np.full(inner.n_sources, -1)

    @property
    def features(self) -> NumericRows | None:
        return self._inner.features

    def fill(
        self, sources: Indices, targets: Indices, out: Array, places: Indices | None = None
    ) -> None:
        self._inner.fill(sources, targets, out, places)

    def stored_square(self, rows: Indices, dtype: Precision) -> Array | None:
        return self._inner.stored_square(rows, dtype)

    def apply(
        self,
        targets: Indices,
        sources: Indices,
        coefficients: Floats,
        dtype: Precision = np.float64,
    ) -> Floats:
        columns = self._columns(targets) if dtype is self.fastest and len(sources) else None
        if columns is None:
            return self._inner.apply(targets, sources, coefficients, dtype)
        held = self._slot[sources] >= 0
        new = np.flatnonzero(~held)
        with self._device.working():
            # The rows that are held come first, since the new ones may take their places.
            total = self._sums(sources[held], coefficients[held]) if held.any() else 0.0
            for some in slices(len(new), len(self._owner)):
                self._store(sources[new[some]])
                total = total + self._sums(sources[new[some]], coefficients[new[some]])
            sums = self._device.get(total, passing=True)
        return dense(sums[0, columns])

    def _columns(self, targets: Indices) -> Indices | None:
        """Return where rows have some targets, or None if those are not worth keeping rows for."""
        last, self._last = self._last, targets
        is_most = 2 * len(targets) > len(self._targets) > 0
        if is_most and (known := self._column[targets]).min() >= 0:
            return known
        worth = self.cost * len(targets) >= _WORTH_A_ROW
        fits = FEWEST_ROWS * len(targets) <= self._count
        if not (worth and fits and np.array_equal(targets, last)):
            return None
        self._aim(targets)
        return self._column[targets]

    def _aim(self, targets: Indices) -> None:
        """Drop all rows, and keep the next ones against other targets."""
        device, height = self._device, self._count // len(targets)
        with device.working():
            shape, self._there = (height, len(targets)), device.put_indices(targets)
            self._values = device.xp.reshape(self._memory[: height * len(targets)], shape)
        self._column[self._targets], self._slot[:] = -1, -1
        self._column[targets], self._targets = np.arange(len(targets)), targets.copy()
        self._owner, self._next = np.full(height, -1), 0

    @cached_property
    def _memory(self) -> DeviceArray:
        return self._device.empty((self._count,), self.fastest)

    def _store(self, sources: Indices) -> None:
        first = self._next if self._next + len(sources) <= len(self._owner) else 0
        self._next = first + len(sources)
        evicted = self._owner[first : self._next]
        self._slot[evicted[evicted >= 0]] = -1
        self._owner[first : self._next], self._slot[sources] = sources, np.arange(first, self._next)
        there = self._device.put_indices(sources)
        down, across = self._inner.tiles(len(sources), len(self._targets), self.fastest)
        for some in down:
            for part in across:
                tile = self._inner.values(there[some], self._there[part], self.fastest)
                self._values[first + some.start : first + some.stop, part] = tile

    def _sums(self, sources: Indices, coefficients: Floats) -> DeviceArray:
        device = self._device
        slots = device.put_indices(self._slot[sources])
        line = device.put(coefficients[None], device.widest)
        if device.runs_cuda:
            return fused.combine(device, line, self._values, slots)
        terms = (
            combined(device, line[:, some], device.take(self._values, slots[some]))
            for some in spans(len(sources), device.tile_values // len(self._targets))
        )
        return sum(terms, next(terms))
