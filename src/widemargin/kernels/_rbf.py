"""The Gaussian kernel."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np

from widemargin import _arguments as rules
from widemargin._data import Rows, dense, is_sparse
from widemargin._gram.expression import Scale, Tile
from widemargin._lazy import public
from widemargin._native import Link, Measure
from widemargin._types import Floats
from widemargin.kernels._standard import STANDARD_RULES, Scaled, distances

_PER_COLUMN = rules.Rule(
    "one such number per column",
    lambda value: (
        np.asarray(value, object).ndim == 1 and all(map(rules.NON_NEGATIVE.accepts, value))
    ),
)

# Squared distances come from products only while gamma |x|^2 stays below this.
_EXPANSION_REACH = 1e4


@public("widemargin.kernels")
class RBF(Scaled):
    """k(x, z) = exp(-gamma |x - z|^2).

    Parameters
    ----------
    gamma : float, array of shape (columns,), "scale" or "auto", default="scale"
        "scale" is 1 / (columns x the weighted variance of all entries); "auto" is 1 / columns.
        With one per column, k(x, z) = exp(-sum_j gamma_j (x_j - z_j)^2).
    """

    _rules: ClassVar[Mapping[str, rules.Rule]] = {"gamma": STANDARD_RULES["gamma"] | _PER_COLUMN}

    def __init__(self, gamma: float | str | Sequence[float] | Floats = "scale") -> None:
        self.gamma = gamma

    def _resolved(self, rows: Rows, weights: Floats) -> Self:
        kernel = super()._resolved(rows, weights)
        if np.ndim(self.gamma) == 0:
            return kernel
        if len(self.gamma) != (width := self._numbers(rows).width):
            raise ValueError(
                f"RBF has {len(self.gamma)} values of gamma, but X has {width} columns. "
                "Give one per column, or one number for all."
            )
        return kernel.set_params(gamma=np.array(self.gamma, np.float64))

    def _expression(self) -> Tile | Scale:
        if np.ndim(self.gamma):
            return Scale(RBF(1.0)._expression(), np.sqrt(dense(self.gamma)))
        return Tile(Measure.square, Link.exp, -float(self.gamma))

    def _values(self, A: Any, B: Any) -> Floats:
        from scipy.sparse import diags_array

        a, b = (A, B) if is_sparse(A) or is_sparse(B) else (A - B.mean(axis=0), B - B.mean(axis=0))
        if np.ndim(self.gamma):
            scale = diags_array(np.sqrt(self.gamma), format="csr")
            return RBF(1.0)._values(a @ scale, b @ scale)
        gamma, left, right = float(self.gamma), _squared_norms(a), _squared_norms(b)
        if gamma * right.max() > _EXPANSION_REACH:
            return np.exp(-gamma * distances(A, B, "sqeuclidean"))
        exponents = dense(2 * gamma * a @ b.T)
        exponents -= gamma * left[:, None]
        exponents -= gamma * right
        return np.exp(exponents, out=exponents)

    def _faults(self, vectors: Rows) -> Iterator[str]:
        yield from super()._faults(vectors)
        found, wanted = np.shape(self.gamma), (self._numbers(vectors).width,)
        if found and getattr(self.gamma, "dtype", None) != np.float64:
            yield "gamma is not an array of the right type"
        if found and found != wanted:
            yield f"gamma has the shape {found} instead of {wanted}"


def _squared_norms(A: Any) -> Floats:
    return dense((A.multiply(A) if is_sparse(A) else A * A).sum(axis=1)).ravel()
