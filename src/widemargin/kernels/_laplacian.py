"""The Laplacian kernel."""

import math
from typing import Any

import numpy as np

from widemargin._gram.expression import Tile
from widemargin._gram.links import Exp
from widemargin._lazy import public
from widemargin._native import Measure
from widemargin._types import Floats
from widemargin.kernels._standard import Scaled, distances


@public("widemargin.kernels")
class Laplacian(Scaled):
    """k(x, z) = exp(-gamma sum_j |x_j - z_j|).

    Parameters
    ----------
    gamma : float, "scale" or "auto", default="scale"
        "scale" is 1 / (columns x the weighted standard deviation of all entries), so that the units
        of X do not matter; "auto" is 1 / columns.
    """

    def __init__(self, gamma: float | str = "scale") -> None:
        self.gamma = gamma

    def _gamma_at(self, variance: float, width: int) -> float:
        return 1 / (width * math.sqrt(variance))

    def _expression(self) -> Tile:
        return Tile(Measure.absolute, Exp(), -float(self.gamma))

    def _values(self, A: Any, B: Any) -> Floats:
        return np.exp(-float(self.gamma) * distances(A, B, "cityblock"))
