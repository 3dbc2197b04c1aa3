"""What the standard kernels share: they take a table of numbers, and most have a gamma."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, Self

import numpy as np

from widemargin import _arguments as rules
from widemargin._data import NumericRows, Rows, dense, is_sparse
from widemargin._data.moments import variance
from widemargin._types import Floats
from widemargin.kernels._kernel import Kernel

STANDARD_RULES: Mapping[str, rules.Rule] = {
    "gamma": rules.one_of("scale", "auto") | rules.NON_NEGATIVE,
    "degree": rules.integer(0),
    "coef0": rules.FINITE,
}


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
            return 1 / rows.width
        spread = variance(rows, weights)
        if not math.isfinite(spread):
            raise ValueError(
                "The variance of X overflows float64. The dual coefficients or intercepts are not "
                "finite then. Scale the columns first (sklearn.preprocessing.MinMaxScaler)."
            )
        return self._gamma_at(spread, rows.width) if spread > 0 else 1.0

    def _gamma_at(self, variance: float, width: int) -> float:
        return 1 / (width * variance)


def distances(A: Any, B: Any, metric: str) -> Floats:
    """Return SciPy's distances between dense or CSR rows, taken column by column."""
    from scipy.spatial.distance import cdist

    if is_sparse(A) and is_sparse(B):
        used = np.union1d(A.indices, B.indices)
        A, B = A[:, used], B[:, used]
    return dense(cdist(dense(A), dense(B), metric))
