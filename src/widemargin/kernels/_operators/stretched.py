"""The Gaussian kernel with one gamma per column, as the plain one on stretched columns."""

from functools import partial

import numpy as np

from widemargin._rows import DenseRows, NumericRows, Rows, SparseRows
from widemargin._types import Floats
from widemargin.kernels._operators.distance import gaussian_operator
from widemargin.kernels._operators.layout import sample_of
from widemargin.kernels._operators.mapped import MappedOperator
from widemargin.kernels._operators.operator import Operator


def stretched_operator(rows: NumericRows, gammas: Floats) -> Operator:
    """Return the operator of exp(-sum_j gamma_j (x_j - z_j)^2)."""
    # Stretching rounds each value, which would blur rows far from the origin. The median moves
    # them to it, and leaves a column of mostly zeros as it is.
    dense = isinstance(rows, DenseRows) and len(rows) > 0
    origin = np.median(sample_of(rows).values, axis=0) if dense else np.zeros(rows.width)
    stretch = partial(_stretched, np.sqrt(gammas), origin.astype(np.float64))
    return MappedOperator(gaussian_operator(stretch(rows), 1.0), stretch)


def _stretched(factors: Floats, origin: Floats, rows: Rows) -> NumericRows:
    if not isinstance(rows, NumericRows) or rows.width != len(factors):
        raise ValueError(f"This kernel needs a table of numbers with {len(factors)} columns.")
    with np.errstate(over="ignore"):
        if isinstance(rows, SparseRows) and not origin.any():
            values = rows.values * factors[rows.columns]
            return SparseRows(values, rows.columns, rows.starts, rows.width)
        return DenseRows((rows.dense() - origin) * factors)
