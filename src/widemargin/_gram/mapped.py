"""The Gram of k(map(x), map(z)). Each batch of rows is mapped once, as a whole."""

import math
from collections.abc import Callable
from functools import partial, singledispatch
from typing import Any, Self

import numpy as np

from widemargin._data import DenseRows, NumericRows, Rows, SparseRows, dense, is_sparse
from widemargin._gram.combined import SumGram
from widemargin._gram.gram import Gram
from widemargin._gram.layout import sample_of
from widemargin._runtime import blas
from widemargin._types import Array, Floats, Indices

# With this share of its entries stored, a sparse matrix multiplies faster as a dense one.
_WORTH_BLAS = 0.03


class MappedGram(SumGram):
    """`inner` is over the mapped sources, and `mapping` takes other rows to the same space."""

    def __init__(self, inner: Gram, mapping: Callable[[Rows], Rows], single: bool = False) -> None:
        super().__init__(inner)
        self._mapping, self.cost = mapping, inner.cost
        if single and self.fits_single:
            self.fastest = np.float32

    def against(self, rows: Rows) -> Self:
        return super().against(self._mapping(rows))

    def from_sources(self, rows: Rows) -> Self | None:
        return super().from_sources(self._mapping(rows))

    def fill(
        self, sources: Indices, targets: Indices, out: Array, places: Indices | None = None
    ) -> None:
        self.parts[0].fill(sources, targets, out, places)


class NarrowedGram(MappedGram):
    """The linear kernel on the columns that the sources use, so that w is no wider than those."""

    @property
    def features(self) -> NumericRows | None:
        return self.parts[0].features


@singledispatch
def scaling(sources: NumericRows, factors: Any) -> Callable[[Rows], NumericRows]:
    """Return the map of a `Scale`, for a kernel of differences."""
    is_dense = isinstance(sources, DenseRows) and len(sources) > 0
    origin = origin_of(sources) if is_dense else np.zeros(sources.width)
    if is_dense and is_sparse(factors) and factors.nnz > _WORTH_BLAS * math.prod(factors.shape):
        factors = dense(factors)
    return partial(_scaled, factors, origin)


def origin_of(sources: NumericRows) -> Floats:
    """Return the point to take off dense rows before they are scaled.

    Scaling rounds each value, which would merge close rows far from the origin. The median moves
    them to it, and leaves a column of mostly zeros as it is.
    """
    return dense(np.median(sample_of(sources).values, axis=0))


def _scaled(factors: Any, origin: Floats, rows: Rows) -> NumericRows:
    if not isinstance(rows, NumericRows) or rows.width != len(origin):
        raise ValueError(f"This kernel needs a table of numbers with {len(origin)} columns.")
    stays_sparse = isinstance(rows, SparseRows) and not origin.any()
    with np.errstate(over="ignore", invalid="ignore"):
        if factors.ndim == 2:
            with blas.single_threaded():
                product = (rows.data if stays_sparse else rows.dense() - origin) @ factors
            return SparseRows.from_scipy(product) if is_sparse(product) else DenseRows(product)
        if isinstance(rows, SparseRows) and stays_sparse:
            values = rows.values * factors[rows.columns]
            return SparseRows(values, rows.columns, rows.starts, rows.width)
        return DenseRows((rows.dense() - origin) * factors)
