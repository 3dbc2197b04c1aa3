"""How much each column of X counts in a linear map of the encoded rows."""

from typing import Any

import numpy as np
from scipy import sparse

from widemargin._data import dense
from widemargin._types import Floats, Indices


def column_weights(matrix: Any, sources: Indices, factors: Any, n_columns: int) -> Floats:
    """Return how far each column moves the rows' images, as shares that add up to 1.

    `sources` has the column behind each of the `matrix`. `factors` is a matrix with a line for
    each of those, or the diagonal of one.
    """
    factors = sparse.csr_array(sparse.diags_array(factors) if factors.ndim == 1 else factors)
    # Where a source has one column, that is its own variance times the length of its line.
    squares = _variances(matrix) * dense(factors.multiply(factors).sum(axis=1)).ravel()
    variances = np.bincount(sources, squares, n_columns)
    for source in np.flatnonzero(np.bincount(sources) > 1):
        own = np.flatnonzero(sources == source)
        variances[source] = _variances(sparse.csr_array(matrix[:, own]) @ factors[own]).sum()
    spreads = np.sqrt(variances)
    return np.asarray(spreads / (spreads.sum() or 1))


def _variances(matrix: Any) -> Floats:
    if not sparse.issparse(matrix):
        return np.asarray(matrix.var(axis=0))
    means, squares = (dense(x.mean(axis=0)).ravel() for x in (matrix, matrix.multiply(matrix)))
    return np.asarray(np.maximum(squares - means**2, 0))
