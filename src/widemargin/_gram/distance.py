"""Operators for kernels that decay with distance, in the fastest form that is still accurate."""

import copy
from typing import Self

import numpy as np

from widemargin._data import DenseRows, NumericRows, Rows, SparseRows
from widemargin._data.moments import squared_norms
from widemargin._gram.gram import Gram, slices
from widemargin._gram.layout import Layout, sample_of
from widemargin._gram.tiled import Formula, TiledGram
from widemargin._native import Link, Measure
from widemargin._types import Array, Floats, Indices

# |x|^2 + |z|^2 - 2 <x, z> loses about gamma |x|^2 epsilons. Past this, differences are taken.
_EXPANSION_REACH = 1e4

# Dense rows give up centring for sparse products only while gamma |x|^2 stays below this.
_UNCENTRED_REACH = 500

# Sparse rows are made dense this many at a time, over the columns that they use.
_DENSIFIED_ROWS = 256


def gaussian_gram(rows: NumericRows, gamma: float) -> Gram:
    """Return the Gram of exp(-gamma |x - z|^2)."""
    layout = Layout.fastest(rows)
    if layout.frequent is not None:
        gram = TiledGram(Formula(Measure.expanded_square, Link.exp, -gamma), rows, layout)
        limit = _EXPANSION_REACH if isinstance(rows, SparseRows) else _UNCENTRED_REACH
        if gamma * gram.source_norms.max(initial=0) <= limit:
            return gram
        return difference_gram(rows, Measure.square, gamma)
    rows = DenseRows(rows.dense())
    formula = Formula(Measure.expanded_square, Link.exp, -gamma, shift=_centre(rows))
    gram = TiledGram(formula, rows, layout)
    if gamma * gram.source_norms.max(initial=0) <= _EXPANSION_REACH:
        return gram
    return difference_gram(rows, Measure.square, gamma)


def difference_gram(rows: NumericRows, measure: Measure, gamma: float) -> Gram:
    """Return the Gram of exp(-gamma distance), with distances taken column by column."""
    if isinstance(rows, SparseRows) and rows.width > _DENSIFIED_ROWS:
        return _DensifiedGram(rows, measure, gamma)
    rows = DenseRows(rows.dense())
    # Rounding x - centre must not blur rows that are close to each other and far from the centre.
    centre = _centre(rows)
    spread = np.sqrt(squared_norms(rows, centre).max(initial=0))
    shift = np.where(np.abs(centre) > 2 * spread, centre, 0.0)
    return TiledGram(Formula(measure, Link.exp, -gamma, shift=shift), rows, Layout.dense(rows))


def _centre(rows: NumericRows) -> Floats:
    values = sample_of(rows).values
    with np.errstate(over="ignore", invalid="ignore"):
        return values.sum(axis=0, dtype=np.float64) / max(1, len(values))  # type: ignore[no-any-return]


class _DensifiedGram(Gram):
    def __init__(self, rows: SparseRows, measure: Measure, gamma: float) -> None:
        self._sources = self._targets = rows
        self._formula = Formula(measure, Link.exp, -gamma)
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
                tiles = TiledGram(self._formula, a, Layout.dense(a)).against(b)
                tiles.fill(np.arange(len(a)), np.arange(len(b)), out[:, part], places[some])


def _over(rows: SparseRows, used: Array) -> DenseRows:
    columns = np.searchsorted(used, rows.columns)
    return DenseRows(SparseRows(rows.values, columns, rows.starts, len(used)).dense())
