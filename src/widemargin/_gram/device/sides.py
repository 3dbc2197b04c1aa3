"""The sources or the targets of a tile, in the form in which they are multiplied."""

from dataclasses import dataclass

import numpy as np

from widemargin._data.device import DeviceRows, spans
from widemargin._data.moments import squared_norms
from widemargin._runtime.device import Device, DeviceArray
from widemargin._types import Floats, Precision

# Rows are padded with zeros to a multiple of so many columns, which `tile.cu` reads at a time.
DEPTH = 8

# Picked rows pass through so many forms, which together should be no larger than a tile.
_FORMS = 4


@dataclass(frozen=True)
class Picked:
    """The rows `indices` of a contiguous `table`, which has the squared `norms`."""

    table: DeviceArray
    norms: DeviceArray
    indices: DeviceArray

    def __len__(self) -> int:
        return int(self.indices.shape[0])

    def gathered(self, device: Device) -> tuple[DeviceArray, DeviceArray]:
        return device.take(self.table, self.indices), device.take(self.norms, self.indices)


class Side:
    """Rows less a `shift`, and their squared `norms`.

    They are converted once for each precision that the budget has room for. Otherwise each tile
    converts its own.
    """

    def __init__(self, rows: DeviceRows, shift: Floats | None) -> None:
        self.rows, self.shift, self.norms = rows, shift, squared_norms(rows, shift)
        self._padded = -(-rows.width // DEPTH) * DEPTH
        self._kept: dict[Precision, tuple[DeviceArray, DeviceArray] | None] = {}
        with (exact := rows.device.exact).working():
            self._shift = None if shift is None else exact.put(shift, np.float64)
            self._norms = exact.put(self.norms)

    def longest(self, dtype: Precision) -> int:
        """Return the most rows to `pick` at a time."""
        device = self.rows.device.computing(dtype)
        gathers = not (device.runs_cuda and self._whole(dtype))
        return max(1, device.tile_values // (_FORMS * self._padded)) if gathers else len(self.norms)

    def pick(self, indices: DeviceArray, dtype: Precision) -> Picked:
        if whole := self._whole(dtype):
            return Picked(*whole, indices)
        device, exact = self.rows.device.computing(dtype), self.rows.device.exact
        table = device.zeros((count := indices.shape[0], self._padded), dtype)
        own = indices if device is exact else device.get(indices)
        table[:, : self.rows.width] = self._shifted(exact.take(self.rows.table, own), dtype)
        places = device.xp.arange(count, dtype=device.xp.int32, device=device.place)
        return Picked(table, self._converted(exact.take(self._norms, own), dtype), places)

    def _whole(self, dtype: Precision) -> tuple[DeviceArray, DeviceArray] | None:
        if dtype not in self._kept:
            with (device := self.rows.device.computing(dtype)).working():
                self._kept[dtype] = self._kept.get(dtype) or self._copy(device, dtype)
        return self._kept[dtype]

    def _copy(self, device: Device, dtype: Precision) -> tuple[DeviceArray, DeviceArray] | None:
        rows, count = self.rows, len(self.norms)
        size = count * self._padded * np.dtype(dtype).itemsize
        if not device.reserve(size, self):
            return None
        table = device.zeros((count, self._padded), dtype)
        for part in spans(count, device.tile_values // self._padded):
            table[part, : rows.width] = self._shifted(rows.table[part, :], dtype)
        norms = self._converted(self._norms, dtype)
        device.get(norms[:1])  # Other threads may have other streams, which would not wait for it.
        return table, norms

    def _shifted(self, piece: DeviceArray, dtype: Precision) -> DeviceArray:
        if self._shift is not None:
            piece = self.rows.device.exact.cast(piece, np.float64) - self._shift
        return self._converted(piece, dtype)

    def _converted(self, array: DeviceArray, dtype: Precision) -> DeviceArray:
        """Round an array of `device.exact`, and bring it to where that precision is computed."""
        device, exact = self.rows.device.computing(dtype), self.rows.device.exact
        return exact.cast(array, dtype) if device is exact else device.put(array, dtype)
