"""What the standard kernels share: they take a table of numbers, and most have a gamma."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, Self

import numpy as np

from widemargin import _arguments as rules
from widemargin._data import NumericRows, Rows, dense, is_sparse
from widemargin._data.moments import variance
from widemargin._gram.gram import slices
from widemargin._types import Floats
from widemargin.kernels._kernel import Kernel

STANDARD_RULES: Mapping[str, rules.Rule] = {
    "gamma": rules.one_of("scale", "auto") | rules.NON_NEGATIVE,
    "degree": rules.integer(0),
    "coef0": rules.FINITE,
}

_PER_COLUMN = rules.Rule(
    "one such number per column",
    lambda value: (
        np.asarray(value, object).ndim == 1 and all(map(rules.NON_NEGATIVE.accepts, value))
    ),
)


def _is_matrix(value: Any) -> bool:
    if not (is_sparse(value) or isinstance(value, np.ndarray)) or value.ndim != 2:
        return False
    entries = value.tocsr().data if is_sparse(value) else value
    return min(value.shape) > 0 and value.dtype.kind in "iuf" and bool(np.isfinite(entries).all())


MATRIX = rules.Rule("an array or sparse matrix of finite numbers", _is_matrix)

# A squared distance below this share of the squared norms has lost four digits in their products.
_CLOSE = 1e-4


class Numeric(Kernel):
    """A kernel on a table of numbers."""

    def _resolved(self, rows: Rows, weights: Floats) -> Self:
        kernel = super()._resolved(rows, weights)
        self._numbers(rows)
        return kernel

    def _faults(self, vectors: Rows) -> Iterator[str]:
        if not isinstance(vectors, NumericRows):
            yield f"the vectors of {self!r} are not numbers"

    def _numbers(self, rows: Rows) -> NumericRows:
        if not isinstance(rows, NumericRows):
            raise ValueError(
                f"{self!r} needs a 2-D table of numbers. Encode other data as numbers, or use a "
                "kernel that takes it. In a table with text, pick the numbers with .on(columns)."
            )
        return rows


class Scaled(Numeric):
    """A kernel with a gamma, which may be "scale" or "auto" until the rows are known."""

    _rules: ClassVar[Mapping[str, rules.Rule]] = STANDARD_RULES
    gamma: Any

    def _resolved(self, rows: Rows, weights: Floats) -> Self:
        kernel = super()._resolved(rows, weights)
        if isinstance(self.gamma, str):
            kernel.gamma = self._gamma_for(self._numbers(rows), weights)
        return kernel

    def _gamma_for(self, rows: NumericRows, weights: Floats) -> float:
        if self.gamma == "auto":
            return self._gamma_at(1.0, rows.width)
        spread = variance(rows, weights)
        if not math.isfinite(spread):
            raise ValueError(
                "The variance of X overflows float64. The dual coefficients or intercepts are not "
                "finite then. Scale the columns first (sklearn.preprocessing.MinMaxScaler)."
            )
        return self._gamma_at(spread, rows.width) if spread > 0 else 1.0

    def _gamma_at(self, variance: float, width: int) -> float:
        return 1 / (width * variance)


class PerColumn(Scaled):
    """A kernel of differences, whose gamma may be one number for each column."""

    _rules: ClassVar[Mapping[str, rules.Rule]] = {"gamma": STANDARD_RULES["gamma"] | _PER_COLUMN}

    def _resolved(self, rows: Rows, weights: Floats) -> Self:
        kernel = super()._resolved(rows, weights)
        if np.ndim(self.gamma) == 0:
            return kernel
        gamma = self._factors().copy()
        if (count := gamma.shape[0]) != (width := self._numbers(rows).width):
            raise ValueError(
                f"{type(self).__name__} has {count} {'values' if gamma.ndim == 1 else 'rows'} of "
                f"gamma, but X has {width} columns. Give one per column, or one number for all."
            )
        return kernel.set_params(gamma=gamma)

    def _factors(self) -> Any:
        """Return a gamma that is not one number, in float64."""
        gamma = self.gamma
        return gamma.tocsr().astype(np.float64, copy=False) if is_sparse(gamma) else dense(gamma)

    def _faults(self, vectors: Rows) -> Iterator[str]:
        yield from super()._faults(vectors)
        found, wanted = np.shape(self.gamma), (self._numbers(vectors).width,)
        if found and getattr(self.gamma, "dtype", None) != np.float64:
            yield "gamma is not an array of the right type"
        if found and found[:1] != wanted:
            yield f"gamma has the shape {found} instead of {wanted}"

    @staticmethod
    def _scaled(A: Any, B: Any, factors: Any) -> list[Any]:
        """Return two batches with a factor on each column, or times a matrix."""
        from scipy.sparse import diags_array

        matrix = factors if factors.ndim == 2 else diags_array(factors, format="csr")
        return [side @ matrix for side in centred(A, B)]


def centred(A: Any, B: Any) -> tuple[Any, Any]:
    """Move two batches so that B lies around the origin, unless either is sparse."""
    return (A, B) if is_sparse(A) or is_sparse(B) else (A - B.mean(axis=0), B - B.mean(axis=0))


def squared_norms(A: Any) -> Floats:
    return dense((A.multiply(A) if is_sparse(A) else A * A).sum(axis=1)).ravel()


def distances(A: Any, B: Any, metric: str) -> Floats:
    """Return SciPy's distances between dense or CSR rows, to nearly the last digits."""
    from scipy.spatial.distance import cdist

    if is_sparse(A) and is_sparse(B):
        if metric == "euclidean":
            return np.sqrt(_sparse_squares(A.astype(np.float64), B.astype(np.float64)))
        used = np.union1d(A.indices, B.indices)
        A, B = A[:, used], B[:, used]
    return dense(cdist(dense(A), dense(B), metric))


def _sparse_squares(A: Any, B: Any) -> Floats:
    """Return squared distances from products, and for close rows from their differences."""
    sizes = squared_norms(A)[:, None] + squared_norms(B)
    squares = sizes - 2 * dense(A @ B.T)
    left, right = np.nonzero(~(squares >= _CLOSE * sizes))
    for some in slices(len(left), 1 << 14):
        squares[left[some], right[some]] = squared_norms(A[left[some]] - B[right[some]])
    return np.asarray(squares)
