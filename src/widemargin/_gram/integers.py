"""Rows that are small integers in disguise, such as pixels / 255: their products are exact."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from widemargin import _native
from widemargin._data import NumericRows, Rows, SparseRows
from widemargin._gram.expression import Tile
from widemargin._gram.gram import Gram
from widemargin._gram.layout import Layout, sample_of
from widemargin._gram.links import OfProduct
from widemargin._gram.tiled import TiledGram
from widemargin._native import Measure
from widemargin._runtime import threads
from widemargin._runtime.properties import cached_property
from widemargin._types import EPSILON, Array, Floats, Indices, Precision

# A value counts as a point of the grid if it is within this many epsilons of its size from it.
_SLACK = 4

# Narrower rows spend their time in the link function, and the sums of wider ones overflow 32 bits.
_NARROWEST, _WIDEST = 48, 32_768

# Below this many values, finding the grid takes longer than it can save.
_FEWEST_VALUES = 50_000

# Values looked at to find the grid.
_SAMPLE = 8192

# Bytes must cost at most this share of the other layout, whose estimate is rough.
_WORTH_IT = 0.7

# The bytes of a cache line, to which rows are padded, and the largest byte.
_LINE, _LARGEST = 64, 255


@dataclass(frozen=True)
class ByteRows:
    """Rows as the native tiles take them. `exact` tells whether float64 sees no difference."""

    values: Array
    norms: Floats
    exact: bool
    tail = None
    countable = False

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def _matrix(self) -> _native.Matrix:
        return _native.byte_matrix(self.values)

    def natives(self) -> tuple[_native.Matrix, None]:
        return self._matrix, None

    def squared_norms(self, shift: Floats | None) -> Floats:
        return self.norms

    def rounded(self, shift: Floats | None) -> None:
        return None


class _OffGrid(Exception):
    """Some value is no point of the grid."""


@dataclass(frozen=True)
class Grid(Layout):
    """The numbers origin + unit x k, for k from 0 to 255."""

    origin: float
    unit: float

    @classmethod
    def guess(cls, rows: NumericRows, cost: float) -> Self | None:
        """Return the coarsest grid that a sample of the values may lie on."""
        values = sample_of(rows, 1 + _SAMPLE // rows.width * 4).values.ravel()
        values = values[:: (len(values) // _SAMPLE) | 1].astype(np.float64)
        levels = np.unique(np.append(values, [0.0] * isinstance(rows, SparseRows)))
        if not 1 < len(levels) <= _LARGEST + 1 or not 1e-100 < np.abs(levels).max() < 1e100:
            return None
        origin, span = float(levels[0]), float(levels[-1] - levels[0])
        steps = span / max(float(np.diff(levels).min()), span / (2 * _LARGEST))
        unit = span / round(steps)
        usable = round(steps) <= _LARGEST and abs(origin) <= _LARGEST * unit
        return cls(None, cost, origin, unit) if usable else None

    def arrange(self, rows: NumericRows) -> ByteRows:  # type: ignore[override]
        if self.origin and isinstance(rows, SparseRows):
            raise _OffGrid
        values = np.empty((len(rows), -(-rows.width // _LINE) * _LINE), np.uint8)
        norms, errors = np.empty((2, len(rows)))
        _native.to_bytes(
            rows.native, self.origin, self.unit, values, norms, errors, threads.current()
        )
        error = errors.max(initial=0) / _SLACK
        if not error <= EPSILON[np.float32]:
            raise _OffGrid
        return ByteRows(values, norms, bool(error <= EPSILON[np.float64]))


def fastest_gram(tile: Tile, rows: NumericRows, general: Callable[[Layout], Gram]) -> Gram:
    """Return a Gram on bytes if the rows allow it and it pays, or else the `general` one."""
    layout, cost = Layout.fastest(rows), rows.width * _native.byte_product_cost()
    pays = cost <= _WORTH_IT * layout.cost and len(rows) * rows.width >= _FEWEST_VALUES
    grid = Grid.guess(rows, cost) if pays and _NARROWEST <= rows.width <= _WIDEST else None
    if grid and not (grid.origin and tile.measure is Measure.dot):
        try:
            return ByteGram(tile, rows, grid, _Deferred(general, layout))
        except _OffGrid:
            pass
    return general(layout)


@dataclass
class _Deferred:
    make: Callable[..., Gram]
    argument: object

    @cached_property
    def gram(self) -> Gram:
        return self.make(self.argument)


class ByteGram(TiledGram):
    """A tile on the integers k of a grid.

    The `general` Gram takes over for other rows that are off the grid, and for float64 values of
    rows that are on it only to the precision of float32.
    """

    def __init__(self, tile: Tile, rows: NumericRows, grid: Grid, general: _Deferred) -> None:
        self._grid, self._general = grid, general
        super().__init__(replace(tile, scale=tile.scale * grid.unit**2), rows, grid)

    @property
    def native(self) -> None:
        return None

    def against(self, rows: Rows) -> Gram:  # type: ignore[override]
        general = _Deferred(lambda targets: self._general.gram.against(targets), rows)
        try:
            other = super().against(rows)
        except _OffGrid:
            return general.gram
        other._general = general
        return other

    def from_sources(self, rows: Rows) -> Self | None:  # type: ignore[override]
        try:
            other = super().from_sources(rows)
        except _OffGrid:
            return None
        return other if other._serves(np.float64) else None

    def restricted(self, rows: Indices, budget: int) -> None:
        return None

    def fill(
        self, sources: Indices, targets: Indices, out: Array, places: Indices | None = None
    ) -> None:
        fill = super().fill if self._serves(out.dtype.type) else self._general.gram.fill
        fill(sources, targets, out, places)

    def apply(
        self,
        targets: Indices,
        sources: Indices,
        coefficients: Floats,
        dtype: Precision = np.float64,
    ) -> Floats:
        apply = super().apply if self._serves(dtype) else self._general.gram.apply
        return apply(targets, sources, coefficients, dtype)

    def apply_many(
        self, targets: Indices, coefficients: SparseRows, dtype: Precision = np.float64
    ) -> Floats:
        apply = super().apply_many if self._serves(dtype) else self._general.gram.apply_many
        return apply(targets, coefficients, dtype)

    def diagonal(self) -> Floats:
        exact = self._serves(np.float64) or not isinstance(self.formula.link, OfProduct)
        return super().diagonal() if exact else self._general.gram.diagonal()

    @property
    def _cells(self) -> None:
        return None

    def _serves(self, dtype: type) -> bool:
        sides = self._sources, self._targets
        return dtype is np.float32 or all(isinstance(s, ByteRows) and s.exact for s in sides)

    def _allowance(self) -> Floats:
        """Allow for the link function, and for the distance of each value from the grid.

        With a distance, moving a row by e changes no value by more than sqrt(-scale) e.
        """
        f, grid = self.formula, self._grid
        if isinstance(f.link, OfProduct):
            allowance = f.link.rounding(2 + 2 * _SLACK) * self._magnitude(self._norms)
        else:
            size = np.sqrt(self._norms) + abs(grid.origin / grid.unit) * math.sqrt(self._width)
            allowance = 10 + 2 * _SLACK * math.sqrt(-f.scale) * size
        if self._serves(np.float64):
            return allowance
        return np.maximum(allowance, self._general.gram.target_rounding())
