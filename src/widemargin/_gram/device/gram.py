"""Grams whose values are computed and summed on a device.

A call sends its row numbers and coefficients once, works through tiles that fit the budget, and
waits once for its result. So a round of the solver moves the working set's matrix and one sum per
row, and never a row of X or of the kernel's matrix.
"""

from abc import abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Self

import numpy as np

from widemargin._data import Rows, SparseRows
from widemargin._data.device import DeviceRows, spans
from widemargin._gram.combined import Combined
from widemargin._gram.device import fused
from widemargin._gram.device.scattered import Scattered
from widemargin._gram.gram import Gram, Wrapper, slices
from widemargin._runtime.device import Device, DeviceArray
from widemargin._runtime.memory import padded_width
from widemargin._types import Array, Floats, Indices, Precision

# The `cost` of the values between two waits for the device, at which Ctrl-C is heard. That is under
# a second on a large GPU, and far more than a round.
_CALL_WORK = 2e11

# The most sources in a tile that has enough targets to fill it.
_TALLEST = 2048


class DeviceGram(Gram):
    """Below its public methods, rows are named by arrays on the device that computes them."""

    device: Device
    _scattered: dict[Precision, Scattered]

    @abstractmethod
    def values(self, sources: DeviceArray, targets: DeviceArray, dtype: Precision) -> DeviceArray:
        """Return one tile, as a new array."""

    def sums(
        self, sources: DeviceArray, targets: DeviceArray, lines: DeviceArray, dtype: Precision
    ) -> DeviceArray:
        """Return lines @ values for any number of rows, in the device's widest precision."""
        device = self.device.computing(dtype)

        def term(some: slice, part: slice) -> DeviceArray:
            return combined(
                device, lines[:, some], self.values(sources[some], targets[part], dtype)
            )

        return summed(device, term, *self.tiles(sources.shape[0], targets.shape[0], dtype))

    def tiles(self, sources: int, targets: int, dtype: Precision) -> tuple[list[slice], ...]:
        """Cut some sources and targets so that a tile and its rows fit the budget."""
        size, longest = self.device.computing(dtype).tile_values, self.longest_side(dtype)
        width = min(targets, longest, max(size // min(max(1, sources), _TALLEST), 32))
        return spans(sources, min(longest, size // max(1, width))), spans(targets, width)

    @abstractmethod
    def longest_side(self, dtype: Precision) -> int:
        """Return the most rows that `values` may be given on either side."""

    def fill(
        self, sources: Indices, targets: Indices, out: Array, places: Indices | None = None
    ) -> None:
        dtype = self._precision(out.dtype.type)
        device = self.device.computing(dtype)
        down, across = self.tiles(len(sources), len(targets), dtype)
        for some in down if len(sources) and len(targets) else ():
            for part in across:
                with device.working():
                    rows = device.put_indices(sources[some]), device.put_indices(targets[part])
                    tile = device.get(self.values(*rows, dtype), passing=True)
                out[some if places is None else places[some], part] = tile

    def stored_square(self, rows: Indices, dtype: Precision) -> Array | None:
        """The solver works where the tile arrives. It clears the border, which repeats rows."""
        device, size = self.device.computing(dtype), len(rows) + 1
        width = padded_width(size, dtype)
        if size * width > device.tile_values or width > self.longest_side(dtype):
            return None
        with device.working():
            there = device.put_indices(np.resize(rows, width))
            return device.get(self.values(there[:size], there, dtype), passing=True)

    def apply(
        self,
        targets: Indices,
        sources: Indices,
        coefficients: Floats,
        dtype: Precision = np.float64,
    ) -> Floats:
        return np.asarray(self.expand(targets, sources, coefficients[None], dtype)[0])

    def expand(
        self, targets: Indices, sources: Indices, lines: Floats, dtype: Precision = np.float64
    ) -> Floats:
        if len(sources) == 0:
            return np.zeros((len(lines), len(targets)))
        device = self.device.computing(dtype := self._precision(dtype))
        with device.working():
            rows, there = device.put_indices(sources), device.put(lines, device.widest)
        sums = partial(self.sums, rows, lines=there, dtype=dtype)
        return self._by_targets(device, targets, len(sources), len(lines), sums)

    def apply_many(
        self, targets: Indices, coefficients: SparseRows, dtype: Precision = np.float64
    ) -> Floats:
        device = self.device.computing(dtype := self._precision(dtype))
        with device.working():
            known = self._scattered.get(dtype)
            if known is None or known.matrix is not coefficients:
                known = self._scattered[dtype] = Scattered(coefficients, device)
        sums = partial(known.sums, partial(self.sums, dtype=dtype))
        return self._by_targets(
            device, targets, self.n_sources, known.height, sums, coefficients.width
        )

    def _by_targets(
        self,
        device: Device,
        targets: Indices,
        n_sources: int,
        height: int,
        sums: Callable[[DeviceArray], DeviceArray],
        n_lines: int | None = None,
    ) -> Floats:
        """Gather some sums, which take `height` values of memory for each target."""
        out = np.zeros((n_lines or height, len(targets)))
        size = _CALL_WORK / max(1, n_sources * self.cost)
        size = min(size, device.tile_values / height) if height > 1 else size
        for part in slices(len(targets), int(size)):
            with device.working():
                found = device.get(sums(device.put_indices(targets[part])), passing=True)
            out[:, part] = found
        return out

    def _precision(self, asked: Precision) -> Precision:
        return asked if asked is self.fastest else np.float64


class DeviceCombined(Wrapper, DeviceGram):
    """A sum, product or map of Grams on one device. `inner` has the formula and its rounding."""

    _inner: Combined

    def __init__(self, inner: Combined) -> None:
        super().__init__(inner)
        self._parts = [on_device(part) for part in inner.parts]
        self.device, self._scattered = self._parts[0].device, {}
        self.working_set_size = max(part.working_set_size or 0 for part in self._parts)
        self.cost = sum(part.cost for part in self._parts)

    def against(self, rows: Rows) -> Self:
        assert isinstance(rows, DeviceRows)
        other = type(self)(self._inner.against(rows))
        other._scattered = self._scattered
        return other

    def target_magnitude(self) -> Floats:
        return self._inner.target_magnitude()

    def longest_side(self, dtype: Precision) -> int:
        return min(part.longest_side(dtype) for part in self._parts)

    def values(self, sources: DeviceArray, targets: DeviceArray, dtype: Precision) -> DeviceArray:
        return self._inner.combine(*(part.values(sources, targets, dtype) for part in self._parts))

    def sums(
        self, sources: DeviceArray, targets: DeviceArray, lines: DeviceArray, dtype: Precision
    ) -> DeviceArray:
        if not self._inner.sums_by_parts:
            return super().sums(sources, targets, lines, dtype)
        return self._inner.combine(*(p.sums(sources, targets, lines, dtype) for p in self._parts))


def on_device(gram: Gram) -> DeviceGram:
    """Keep on the device what a Gram that is made of device Grams does with their values."""
    assert isinstance(gram, Combined | DeviceGram)
    return DeviceCombined(gram) if isinstance(gram, Combined) else gram


def combined(device: Device, lines: DeviceArray, tile: DeviceArray) -> DeviceArray:
    """Return lines @ tile in the precision of the lines."""
    if device.runs_cuda and lines.shape[0] == 1:
        return fused.combine(device, lines, tile, None)
    return device.product(lines, device.cast(tile, device.widest))


def summed(
    device: Device,
    term: Callable[[slice, slice], DeviceArray],
    down: list[slice],
    across: list[slice],
) -> DeviceArray:
    """Add up a term over the pieces of the sources, for each piece of the targets."""
    columns = [sum((term(some, part) for some in down[1:]), term(down[0], part)) for part in across]
    return device.join(columns, axis=1)
