"""The Gram of a standard kernel on a device."""

import copy
import operator
from dataclasses import replace
from typing import Any, Self

import numpy as np

from widemargin._data import Rows
from widemargin._data.device import DeviceRows, spans
from widemargin._gram.device import fused
from widemargin._gram.device.gram import DeviceGram, summed
from widemargin._gram.device.sides import Picked, Side
from widemargin._gram.distance import EXPANSION_REACH, rough_mean, shift_for_differences
from widemargin._gram.expression import Tile
from widemargin._gram.links import OfDistance, traced
from widemargin._gram.rounding import BoundedTile
from widemargin._gram.tiled import LINK_COST
from widemargin._native import Measure
from widemargin._runtime.device import Device, DeviceArray
from widemargin._types import Floats, Precision

# A device's multiply-adds that take as long as one of the host's.
_SPEED = 32

# Variables per working set, below and from so many columns. Larger sets repay a round's calls
# better. Narrow rows are mostly solved in neighbourhoods, which gain nothing from size.
_NARROW_SET, _WIDE_SET, _WIDE = 1024, 2048, 100

# The epsilons of their size by which sums may be off, where they too must be in float32.
_SINGLE_SUMS = 64

_OPERATORS: dict[str, Any] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "power": operator.pow,
    "negative": operator.neg,
}


class DeviceTile(BoundedTile, DeviceGram):
    """Distances come from products of centred rows where that is accurate, as on the host."""

    def __init__(self, tile: Tile, rows: DeviceRows) -> None:
        self._width, self._terms, self._scattered = rows.width, rows.width, {}
        self.formula, self._sources = _form(tile, rows)
        self.n_sources, self.source_norms = len(rows), self._sources.norms
        self.cost = (rows.width + LINK_COST) / _SPEED
        self.working_set_size = _WIDE_SET if rows.width >= _WIDE else _NARROW_SET
        self._aim(self._sources)
        self.fastest = np.float32 if self._fits_single() else np.float64

    def against(self, rows: Rows) -> Self:
        targets = self._alike(rows)
        assert isinstance(targets, DeviceRows)
        other = copy.copy(self)
        other._aim(Side(targets, self._sources.shift))
        return other

    def _aim(self, targets: Side) -> None:
        self._targets, self._norms, self._rounding = targets, targets.norms, None
        self.device, self.n_targets = targets.rows.device, len(targets.norms)
        self._refuse_overflow()

    def _allowance(self) -> Floats:
        summing = _SINGLE_SUMS * (self.device.widest is np.float32)
        return super()._allowance() + summing * self.target_magnitude()

    def longest_side(self, dtype: Precision) -> int:
        return min(side.longest(dtype) for side in (self._sources, self._targets))

    def values(self, sources: DeviceArray, targets: DeviceArray, dtype: Precision) -> DeviceArray:
        device = self.device.computing(dtype)
        left, right = self._sources.pick(sources, dtype), self._targets.pick(targets, dtype)
        if device.runs_cuda:
            return fused.values(device, self.formula, left, right)
        return _values(device, self.formula, left, right, self._width)

    def sums(
        self, sources: DeviceArray, targets: DeviceArray, lines: DeviceArray, dtype: Precision
    ) -> DeviceArray:
        device = self.device.computing(dtype)
        if not (device.runs_cuda and lines.shape[0] == 1):
            return super().sums(sources, targets, lines, dtype)

        def term(some: slice, part: slice) -> DeviceArray:
            left = self._sources.pick(sources[some], dtype)
            right = self._targets.pick(targets[part], dtype)
            return fused.sums(device, self.formula, left, right, lines[:, some])

        down = spans(sources.shape[0], self._sources.longest(dtype))
        return summed(device, term, down, spans(targets.shape[0], self._targets.longest(dtype)))


class DeviceLinear(DeviceTile):
    """The linear kernel, on whose rows w itself can be solved for."""

    @property
    def features(self) -> DeviceRows:
        return self._sources.rows


def _form(tile: Tile, rows: DeviceRows) -> tuple[Tile, Side]:
    if not isinstance(tile.link, OfDistance):
        return tile, Side(rows, None)
    if tile.measure is Measure.square and not tile.link.has_corner:
        side = Side(rows, rough_mean(rows))
        if -tile.scale * side.norms.max(initial=0) <= EXPANSION_REACH:
            return replace(tile, measure=Measure.expanded_square), side
    return tile, Side(rows, shift_for_differences(rows))


def _values(device: Device, f: Tile, left: Picked, right: Picked, width: int) -> DeviceArray:
    """Compute a tile by the standard's functions alone."""
    (A, a_norms), (B, b_norms), xp = left.gathered(device), right.gathered(device), device.xp
    if f.measure in (Measure.dot, Measure.expanded_square):
        argument = device.product(A, B.T)
    else:
        argument = _differences(device, f.measure, A[:, :width], B[:, :width])
    if f.measure is Measure.expanded_square:
        argument *= -2
        argument += a_norms[:, None]
        argument += b_norms
        argument = xp.abs(argument)  # Only rounding makes it negative.
    argument *= f.scale
    if f.offset:
        argument += f.offset
    norms = f.scale * (a_norms[:, None] + b_norms) if f.link.with_norms else None

    def call(name: str, *operands: Any) -> DeviceArray:
        if name == "equal":
            return xp.astype(operands[0] == operands[1], argument.dtype)
        return (_OPERATORS.get(name) or getattr(xp, name))(*operands)

    return traced(f.link, call, argument, norms)


def _differences(device: Device, measure: Measure, A: DeviceArray, B: DeviceArray) -> DeviceArray:
    def distances(columns: slice) -> DeviceArray:
        steps = A[:, None, columns] - B[None, :, columns]
        sizes = device.xp.abs(steps) if measure is Measure.absolute else steps * steps
        return device.xp.sum(sizes, axis=2)

    terms = map(distances, spans(A.shape[1], device.tile_values // (A.shape[0] * B.shape[0])))
    return sum(terms, next(terms))
