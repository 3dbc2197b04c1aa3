"""The Gram of the linear kernel, whose sums collapse into one weight vector."""

import numpy as np

from widemargin._data import NumericRows, SparseRows, dense
from widemargin._data.design import Design, compressed
from widemargin._gram.expression import Tile
from widemargin._gram.layout import Layout
from widemargin._gram.tiled import TiledGram
from widemargin._native import Link, Measure
from widemargin._runtime.properties import cached_property
from widemargin._types import Floats, Indices, Precision

# With fewer sources than this, tiles are faster than going through a weight vector.
_FEW_SOURCES = 48


class LinearGram(TiledGram):
    def __init__(self, rows: NumericRows) -> None:
        super().__init__(Tile(Measure.dot, Link.power, 1.0), rows, Layout.fastest(rows))
        self.fastest = np.float64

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
        weights = Design(self._source_rows, 0.0, np.ascontiguousarray(sources)).sum(
            np.ascontiguousarray(coefficients)
        )
        return Design(self._target_rows, 0.0, np.ascontiguousarray(targets)).times(weights)

    def apply_many(
        self, targets: Indices, coefficients: SparseRows, dtype: Precision = np.float64
    ) -> Floats:
        weights = coefficients.data.T @ self._source_rows.data
        return dense(weights @ self._target_rows.data[targets].T)
