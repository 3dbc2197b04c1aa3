"""The kernel of an explicit feature map."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, ClassVar

import numpy as np

from widemargin._arguments import Rule
from widemargin._data import DenseRows, NumericRows, Rows, SparseRows, as_rows, dense, is_sparse
from widemargin._data.finite import first_non_finite
from widemargin._gram.expression import Dot, Fitted, Map
from widemargin._lazy import public
from widemargin._types import Floats
from widemargin.kernels._kernel import Kernel


@public("widemargin.kernels")
class Embedded(Kernel):
    """k(x, z) = <psi(x), psi(z)>. A model on it has `coef_`, in psi's coordinates.

    Parameters
    ----------
    psi : callable
        Maps a batch of n rows, which may be any objects, to n rows of numbers: an array, a data
        frame or a sparse matrix. A row's features must not depend on the rest of its batch. It is
        called on whole batches, and gets a table of numbers as a float64 array or CSR matrix.
    """

    _rules: ClassVar[Mapping[str, Rule]] = {"psi": Rule("callable", callable)}
    _takes_objects = True

    def __init__(self, psi: Callable[[Any], Any]) -> None:
        self.psi = psi

    def _expression(self) -> Map:
        return Map(Dot(), self._fit, repr(self))

    def _values(self, A: Any, B: Any) -> Floats:
        return dense(self._features(as_rows(A)).data @ self._features(as_rows(B)).data.T)

    def _fit(self, rows: Rows) -> Fitted:
        features = self._features(rows)
        return features, partial(self._features, width=features.width)

    def _features(self, rows: Rows, width: int | None = None) -> NumericRows:
        # psi gets a copy, so it may work in place.
        numeric = isinstance(rows, NumericRows)
        batch = rows.data.astype(np.float64) if numeric else rows.take(np.arange(len(rows))).data
        features = _as_table(self.psi(batch), len(rows))
        if width is not None and features.width != width:
            raise ValueError(
                f"psi returned {features.width} columns for one batch and {width} for another. "
                "It must give every row the same features, whatever else is in the batch."
            )
        if found := first_non_finite(features):
            raise ValueError(
                f"psi returned NaN or infinity, first for row {found[0]}. Check it for overflow "
                "and division by zero, and X for missing values."
            )
        return features


def _as_table(result: Any, n_rows: int) -> NumericRows:
    try:
        table = result if is_sparse(result) else np.asarray(result)
        if table.dtype.kind in "cUS":
            raise TypeError(f"their type is {table.dtype}")
        table = table.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise ValueError(f"psi must return rows of real numbers, all as long ({error}).") from None
    if table.shape == (n_rows,):
        table = table.reshape(n_rows, 1)
    if table.ndim != 2 or table.shape[0] != n_rows or table.shape[1] == 0:
        raise ValueError(
            f"psi returned shape {table.shape} for a batch of {n_rows} rows. It must take a whole "
            f"batch and return a row of features for each: shape ({n_rows}, features)."
        )
    return SparseRows.from_scipy(table) if is_sparse(table) else DenseRows(table)
