"""Grams of kernels that decay with distance, in the fastest form that is still accurate."""

import copy
from dataclasses import replace
from functools import partial
from typing import Self

import numpy as np

from widemargin._data import DenseRows, NumericRows, Rows, SparseRows, dense
from widemargin._data.moments import squared_norms
from widemargin._gram.expression import Tile
from widemargin._gram.gram import Gram, slices
from widemargin._gram.integers import fastest_gram
from widemargin._gram.layout import Layout, sample_of
from widemargin._gram.links import OfDistance
from widemargin._gram.tiled import TiledGram
from widemargin._native import CLOSE_SHARE, Measure
from widemargin._types import Array, Floats, Indices

# |x|^2 + |z|^2 - 2 <x, z> loses about gamma |x|^2 epsilons. Past this, differences are taken.
EXPANSION_REACH = 1e4

# Dense rows give up centring for sparse products only while gamma |x|^2 stays below this.
_UNCENTRED_REACH = 500

# Under a link with a corner, dense rows take differences throughout if they are this narrow, or if
# this share of the pairs in a sample is close: mending one costs as much as dozens of values.
_NARROW, _MANY_CLOSE, _SAMPLED = 12, 1 / 128, 96

# Sparse rows are made dense this many at a time, over the columns that they use.
_DENSIFIED_ROWS = 256


def distance_gram(tile: Tile, rows: NumericRows) -> Gram:
    """Return the Gram of a tile of distances, by products where they are accurate enough."""
    if tile.measure is Measure.absolute:
        return _difference_gram(tile, rows)
    return fastest_gram(tile, rows, partial(_expanded_gram, tile, rows))


def _expanded_gram(tile: Tile, rows: NumericRows, layout: Layout) -> Gram:
    shift, reach = None, EXPANSION_REACH
    if layout.frequent is None:
        rows = DenseRows(rows.dense())
        shift = rough_mean(rows)
    elif isinstance(rows, DenseRows):
        reach = _UNCENTRED_REACH
    assert isinstance(tile.link, OfDistance)
    if tile.link.has_corner and shift is not None and _is_crowded(rows, shift):
        return _difference_gram(tile, rows)
    measure = Measure.mended_square if tile.link.has_corner else Measure.expanded_square
    gram = TiledGram(replace(tile, measure=measure), rows, layout, shift)
    if -tile.scale * gram.source_norms.max(initial=0) <= reach:
        return gram
    return _difference_gram(replace(tile, measure=Measure.square), rows)


def _is_crowded(rows: NumericRows, centre: Floats) -> bool:
    if rows.width <= _NARROW:
        return True
    with np.errstate(over="ignore", invalid="ignore"):
        sample = sample_of(rows, _SAMPLED).dense() - centre
        norms = (products := np.einsum("ij,kj->ik", sample, sample)).diagonal()
        close = 2 * products > (1 - CLOSE_SHARE) * (norms + norms[:, None])
    return bool(close.sum() - len(close) > _MANY_CLOSE * close.size)


def _difference_gram(tile: Tile, rows: NumericRows) -> Gram:
    if isinstance(rows, SparseRows) and rows.width > _DENSIFIED_ROWS:
        return _DensifiedGram(tile, rows)
    rows = DenseRows(rows.dense())
    return TiledGram(tile, rows, Layout.dense(rows), shift_for_differences(rows))


def shift_for_differences(rows: NumericRows) -> Floats:
    """Rounding x - centre must not merge rows that are close to each other and far from it."""
    centre = rough_mean(rows)
    spread = np.sqrt(squared_norms(rows, centre).max(initial=0))
    return np.where(np.abs(centre) > 2 * spread, centre, 0.0)


def rough_mean(rows: NumericRows) -> Floats:
    """Return about the mean. It is a float32 if the values are, in whichever type they are stored.

    Then float32 rows can be shifted in their own type.
    """
    values = sample_of(rows).values
    with np.errstate(over="ignore", invalid="ignore"):
        mean = values.sum(axis=0, dtype=np.float64) / max(1, len(values))
        single = (values.astype(np.float32, copy=False) == values).all()
    return dense(mean.astype(np.float32) if single else mean)


class _DensifiedGram(Gram):
    def __init__(self, tile: Tile, rows: SparseRows) -> None:
        self._sources = self._targets = rows
        self._tile = tile
        self.n_sources = self.n_targets = len(rows)
        self.cost = min(rows.width, 1 + _DENSIFIED_ROWS * len(rows.values) / max(1, len(rows)))

    def against(self, rows: Rows) -> Self:
        if not isinstance(rows, NumericRows) or rows.width != self._sources.width:
            raise ValueError(f"This kernel needs {self._sources.width} columns of numbers.")
        other = copy.copy(self)
        other._targets, other.n_targets = SparseRows.from_rows(rows), len(rows)
        return other

    def diagonal(self) -> Floats:
        return np.ones(self.n_sources)

    def fill(
        self, sources: Indices, targets: Indices, out: Array, places: Indices | None = None
    ) -> None:
        places = np.arange(len(sources)) if places is None else places
        for some in slices(len(sources), _DENSIFIED_ROWS):
            left = self._sources.take(sources[some])
            for part in slices(len(targets), _DENSIFIED_ROWS):
                right = self._targets.take(targets[part])
                used = np.unique(np.concatenate([[0], left.columns, right.columns]))
                a, b = _over(left, used), _over(right, used)
                tiles = TiledGram(self._tile, a, Layout.dense(a)).against(b)
                tiles.fill(np.arange(len(a)), np.arange(len(b)), out[:, part], places[some])


def _over(rows: SparseRows, used: Array) -> DenseRows:
    columns = np.searchsorted(used, rows.columns)
    return DenseRows(SparseRows(rows.values, columns, rows.starts, len(used)).dense())
