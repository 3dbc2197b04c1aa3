"""The Gram of a standard kernel, computed in native tiles from the caller's own rows."""

import copy
from typing import Any, Self

import numpy as np

from widemargin import _native
from widemargin._data import NumericRows, Rows, SparseRows, dense
from widemargin._data.design import Design, compressed
from widemargin._gram.cells import NEAR_SHARE, NEGLIGIBLE, Cells
from widemargin._gram.expression import Tile
from widemargin._gram.gram import Gram, slices
from widemargin._gram.layout import Layout
from widemargin._gram.links import OfDistance, Power
from widemargin._gram.rounding import BoundedTile
from widemargin._native import Measure
from widemargin._runtime import threads
from widemargin._runtime.memory import aligned_rows
from widemargin._runtime.properties import cached_property
from widemargin._types import EPSILON, Array, Floats, Indices, Precision

# Multiply-adds per native call: a fraction of a second, so that Ctrl-C is seen.
_CALL_WORK = 4e9

# The multiply-adds that a link function is worth.
LINK_COST = 12

# Up to this cost, a row is computed faster than it is fetched from beyond the caches.
_CHEAP = 48

# Reading the targets costs a call as much as a few dozen sources do, and matching their rare
# columns as much as several hundred.
_READ_BATCH, _MATCHED_BATCH = 48, 1024

# Up to this many targets, finding out whether products can be counted costs more than it saves.
_FEW_TARGETS = 16

# With fewer sources than this, tiles are faster than going through a weight vector.
_FEW_SOURCES = 48

# The rows from which cells can repay their making, the columns up to which boxes tell rows apart,
# and the rows of the sample that decides.
_CELLS_FROM, _WIDEST_CELLS, _SAMPLED = 16_384, 256, 128


class TiledGram(BoundedTile):
    """A tile on the rows less `shift`, which only dense rows may have."""

    def __init__(
        self, formula: Tile, rows: NumericRows, layout: Layout, shift: Floats | None = None
    ) -> None:
        self.formula, self._layout, self._shift = formula, layout, shift
        self._source_rows, self._sources = rows, layout.arrange(rows)
        self.source_norms = self._sources.squared_norms(shift)
        self.n_sources = len(rows)
        self.cost = layout.cost + LINK_COST
        self.batch = _READ_BATCH if self._sources.tail is None else _MATCHED_BATCH
        self._width, self._terms = rows.width, layout.cost
        self._aim(rows, own=True)
        self.fastest = np.float32 if self._fits_single() else np.float64

    def against(self, rows: Rows) -> Self:
        other = copy.copy(self)
        other._aim(self._alike(rows), own=False)
        return other

    def _aim(self, rows: NumericRows, *, own: bool) -> None:
        self._targets = self._sources if own else self._layout.arrange(rows)
        self._norms = self.source_norms if own else self._targets.squared_norms(self._shift)
        self._target_rows, self.n_targets, self._own = rows, len(rows), own
        self._refuse_overflow()
        self._bind()

    def from_sources(self, rows: Rows) -> Self:
        assert isinstance(rows, NumericRows)
        other = copy.copy(self)
        other._source_rows, other.n_sources = rows, len(rows)
        other._sources = self._layout.arrange(rows)
        other.source_norms = other._sources.squared_norms(self._shift)
        other._bind()
        return other

    def restricted(self, rows: Indices, budget: int) -> Gram | None:
        """Rows that lie side by side stay in the processor's cache."""
        own = self._source_rows.take(rows)
        return TiledGram(self.formula, own, self._layout, self._shift)

    def _bind(self) -> None:
        sides = (*self._sources.natives(), self.source_norms, *self._targets.natives(), self._norms)
        many = self.n_targets > _FEW_TARGETS
        counted = many and self._sources.countable and self._targets.countable
        self._rounding = None
        self._single: _native.Tiles | None = None
        self._tiles = self._native_tiles(self._shift, counted, *sides)

    def _native_tiles(self, *arguments: Any) -> _native.Tiles:
        f = self.formula
        return _native.Tiles(f.measure, f.link.name, f.scale, f.offset, f.link.degree, *arguments)

    def _tiles_in(self, single: bool) -> _native.Tiles:
        """A fit reads its own rows again and again, and a float32 copy is half the reading."""
        if not (single and self._own):
            return self._tiles
        if self._single is None:
            left, right = (side.rounded(self._shift) for side in (self._sources, self._targets))
            if left is None or right is None:
                return self._tiles
            sides = left, None, self.source_norms, right, None, self._norms
            self._single = self._native_tiles(None, False, *sides)
        return self._single

    @property
    def native(self) -> _native.KernelValues | None:
        cheap = self._layout.frequent is None and self.cost <= _CHEAP and self.fastest is np.float32
        return _native.KernelValues(self._tiles.whole(), self.diagonal()) if cheap else None

    def fill(
        self, sources: Indices, targets: Indices, out: Array, places: Indices | None = None
    ) -> None:
        tiles = self._tiles_in(out.dtype == np.float32)
        for part in self._parts(len(sources), len(targets)):
            tiles.store(sources, targets[part], out[:, part], places, threads.current())

    def apply(
        self,
        targets: Indices,
        sources: Indices,
        coefficients: Floats,
        dtype: Precision = np.float64,
    ) -> Floats:
        out, single = np.zeros(len(targets)), dtype is np.float32
        tiles, cells = self._tiles_in(single), self._cells if self._is_square else None
        for part in self._parts(len(sources), len(targets)):
            job = sources, targets[part], coefficients, out[part], single, threads.current()
            if cells:
                tiles.sum_near(*job, cells.of_row, cells.near[dtype])
            else:
                tiles.sum(*job)
        return out

    def apply_many(
        self, targets: Indices, coefficients: SparseRows, dtype: Precision = np.float64
    ) -> Floats:
        results = []
        for part in self._parts(self.n_sources, len(targets)):
            some = targets[part]
            out = aligned_rows(coefficients.width, len(some) + _native.WIDEST_PANEL, np.float64)
            out.fill(0)
            single = dtype is np.float32
            self._tiles.scatter(some, coefficients.native, out, single, threads.current())
            results.append(out[:, : len(some)])
        return results[0] if len(results) == 1 else np.hstack(results)

    @property
    def _is_square(self) -> bool:
        return self._targets is self._sources

    @cached_property
    def _cells(self) -> Cells | None:
        """The cells of a large square Gram, if a sample shows that most values are negligible."""
        large = self.n_sources >= _CELLS_FROM and self._width <= _WIDEST_CELLS
        if not large or not isinstance(self.formula.link, OfDistance):
            return None
        some = np.arange(_SAMPLED) * self.n_sources // _SAMPLED
        near = self.block(some, some, self.fastest) > NEGLIGIBLE * EPSILON[np.float32]
        return Cells.of(self.formula, self._source_rows) if near.mean() < NEAR_SHARE else None

    def _parts(self, sources: int, targets: int) -> list[slice]:
        size = int(_CALL_WORK * threads.current() / (max(1, sources) * self.cost))
        return slices(targets, 256 * max(1, size // 256))


class LinearGram(TiledGram):
    """The linear kernel, whose sums collapse into one weight vector."""

    def __init__(self, rows: NumericRows) -> None:
        super().__init__(Tile(Measure.dot, Power(1), 1.0), rows, Layout.fastest(rows))
        self.fastest = np.float64

    def restricted(self, rows: Indices, budget: int) -> None:
        return None

    @cached_property
    def features(self) -> NumericRows:
        return compressed(self._source_rows)

    def apply(
        self,
        targets: Indices,
        sources: Indices,
        coefficients: Floats,
        dtype: Precision = np.float64,
    ) -> Floats:
        if len(sources) < _FEW_SOURCES:
            return super().apply(targets, sources, coefficients)
        own = Design(self._source_rows, 0.0, np.ascontiguousarray(sources))
        weights = own.sum(np.ascontiguousarray(coefficients))
        return Design(self._target_rows, 0.0, np.ascontiguousarray(targets)).times(weights)

    def apply_many(
        self, targets: Indices, coefficients: SparseRows, dtype: Precision = np.float64
    ) -> Floats:
        weights = coefficients.data.T @ self._source_rows.data
        return dense(weights @ self._target_rows.data[targets].T)
