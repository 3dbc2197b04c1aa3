"""The Gaussian kernel with one gamma per column, as the plain one on stretched columns."""

from functools import partial

import numpy as np

from widemargin._data import DenseRows, NumericRows, Rows, SparseRows
from widemargin._gram.distance import gaussian_gram
from widemargin._gram.gram import Gram
from widemargin._gram.layout import sample_of
from widemargin._gram.mapped import MappedGram
from widemargin._types import Floats


def stretched_gram(rows: NumericRows, gammas: Floats) -> Gram:
    """Return the Gram of exp(-sum_j gamma_j (x_j - z_j)^2)."""
    # Stretching rounds each value, which would blur rows far from the origin. The median moves
    # them to it, and leaves a column of mostly zeros as it is.
    dense = isinstance(rows, DenseRows) and len(rows) > 0
    origin = np.median(sample_of(rows).values, axis=0) if dense else np.zeros(rows.width)
    stretch = partial(_stretched, np.sqrt(gammas), origin.astype(np.float64))
    return MappedGram(gaussian_gram(stretch(rows), 1.0), stretch)


def _stretched(factors: Floats, origin: Floats, rows: Rows) -> NumericRows:
    if not isinstance(rows, NumericRows) or rows.width != len(factors):
        raise ValueError(f"This kernel needs a table of numbers with {len(factors)} columns.")
    with np.errstate(over="ignore"):
        if isinstance(rows, SparseRows) and not origin.any():
            values = rows.values * factors[rows.columns]
            return SparseRows(values, rows.columns, rows.starts, rows.width)
        return DenseRows((rows.dense() - origin) * factors)
