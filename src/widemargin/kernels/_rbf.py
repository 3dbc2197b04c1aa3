"""The Gaussian kernel."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from widemargin._data import dense
from widemargin._gram.expression import Scale, Tile
from widemargin._gram.links import Exp
from widemargin._lazy import public
from widemargin._native import Measure
from widemargin._types import Floats
from widemargin.kernels._standard import PerColumn, centred, distances, squared_norms

# Squared distances come from products only while gamma |x|^2 stays below this.
_EXPANSION_REACH = 1e4


@public("widemargin.kernels")
class RBF(PerColumn):
    """k(x, z) = exp(-gamma |x - z|^2).

    Parameters
    ----------
    gamma : float, array of shape (columns,), "scale" or "auto", default="scale"
        "scale" is 1 / (columns x the weighted variance of all entries); "auto" is 1 / columns.
        With one per column, k(x, z) = exp(-sum_j gamma_j (x_j - z_j)^2).
    """

    def __init__(self, gamma: float | str | Sequence[float] | Floats = "scale") -> None:
        self.gamma = gamma

    def _expression(self) -> Tile | Scale:
        if np.ndim(self.gamma):
            return Scale(RBF(1.0)._expression(), np.sqrt(dense(self.gamma)))
        return Tile(Measure.square, Exp(), -float(self.gamma))

    def _values(self, A: Any, B: Any) -> Floats:
        if np.ndim(self.gamma):
            return RBF(1.0)._values(*self._scaled(A, B, np.sqrt(self.gamma)))
        a, b = centred(A, B)
        gamma, left, right = float(self.gamma), squared_norms(a), squared_norms(b)
        if gamma * right.max() > _EXPANSION_REACH:
            return np.exp(-gamma * distances(A, B, "sqeuclidean"))
        exponents = dense(2 * gamma * a @ b.T)
        exponents -= gamma * left[:, None]
        exponents -= gamma * right
        return np.exp(exponents, out=exponents)
