"""The sigmoid kernel."""

from typing import Any

import numpy as np

from widemargin._data import dense
from widemargin._gram.expression import Definiteness, Tile
from widemargin._gram.links import Tanh
from widemargin._lazy import public
from widemargin._native import Measure
from widemargin._types import Floats
from widemargin.kernels._standard import Scaled


@public("widemargin.kernels")
class Sigmoid(Scaled):
    """k(x, z) = tanh(gamma <x, z> + coef0). Indefinite, so a fit can only be shown stationary.

    Parameters
    ----------
    gamma : float, "scale" or "auto", default="scale"
        As for `RBF`.
    coef0 : float, default=0
    """

    _definiteness = Definiteness.INDEFINITE

    def __init__(self, gamma: float | str = "scale", coef0: float = 0) -> None:
        self.gamma = gamma
        self.coef0 = coef0

    def _expression(self) -> Tile:
        return Tile(Measure.dot, Tanh(), float(self.gamma), float(self.coef0))

    def _values(self, A: Any, B: Any) -> Floats:
        return np.tanh(float(self.gamma) * dense(A @ B.T) + self.coef0)
